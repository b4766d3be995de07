"""Make a model's probabilities honest, and decide when it should say "not sure"."""

import torch
import torch.nn.functional as F
from torch import Tensor

UNSURE_SHARE = 0.006  # of validation images
MIN_TO_CALIBRATE = 100  # with fewer, all may be right, and it would learn to be always sure


def calibrate(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """Return the temperature and the threshold that fit these validation scores.

    Dividing scores by a temperature changes how confident a model is, never its answer.
    """
    temperatures = torch.logspace(-0.7, 0.7, 57).tolist()
    temperature = min(temperatures, key=lambda t: F.cross_entropy(logits / t, labels).item())
    confidence = (logits / temperature).softmax(dim=1).amax(dim=1)
    # An answer that is more likely wrong than right is always unsure, and a 90% one never is.
    threshold = confidence.quantile(UNSURE_SHARE).clamp(0.5, 0.9).item()
    return round(temperature, 4), round(threshold, 4)
