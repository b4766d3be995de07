"""Make a model's probabilities honest, and decide when it should say "not sure"."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.training.outputs import are_squashed

UNSURE_SHARE = 0.006  # of validation images
MIN_TO_CALIBRATE = 100  # with fewer, all may be right, and it would learn to be always sure


def calibrate(logits: Tensor, labels: Tensor, unseen: bool = True) -> tuple[float, float]:
    """Return the temperature and the threshold that fit these validation logits.

    Dividing logits by a temperature changes how confident a model is, never its answer. A model
    is too often right on images that it has learnt, so only `unseen` ones may make it surer.
    """
    temperatures = torch.logspace(-0.7, 0.7, 57).tolist()
    ends_in_softmax = are_squashed(logits)  # a second one would flatten it
    if not unseen and not ends_in_softmax:
        temperatures = [max(t, 1.0) for t in temperatures]
    temperature = min(temperatures, key=lambda t: F.cross_entropy(logits / t, labels).item())
    confidence = (logits / temperature).softmax(dim=1).amax(dim=1)
    # An answer that is more likely wrong than right is always unsure, and a 90% one never is.
    threshold = confidence.quantile(UNSURE_SHARE).clamp(0.5, 0.9).item()
    return round(temperature, 4), round(threshold, 4)
