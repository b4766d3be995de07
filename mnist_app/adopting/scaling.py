"""Find how a trained model's pixels were scaled. Its weights do not say, but its loss does."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mnist_app.checkup import connect
from mnist_app.checkup.findings import Mistake
from mnist_app.checkup.trial import Subject
from mnist_app.data.dataset import Split
from mnist_app.errors import UserError
from mnist_app.runs.classifier import SIDE, Classifier, Wiring
from mnist_app.training.outputs import are_squashed
from mnist_app.training.scoring import logits_of

PIXELS_TRIED = 5000 * SIDE * SIDE  # so fewer images, if the model wants them enlarged
MIN_IMAGES = 100
TEMPERATURES = torch.logspace(-0.7, 1.3, 41).tolist()  # a wider range could hide a factor of 255
BETTER_THAN_GUESSING = 1 / 8  # of the way from chance to no mistakes


class Scaling(NamedTuple):
    """The model gets (pixel - mean) / std, for pixels in 0..1."""

    mean: float
    std: float

    @classmethod
    def of(cls, wiring: Wiring) -> "Scaling":
        return cls(wiring.mean, wiring.std)

    @classmethod
    def checked(cls, pair: Any) -> "Scaling":
        """From two numbers, or texts of them, that a person gave."""
        try:
            mean, std = map(float, pair)
        except (TypeError, ValueError):
            mean = std = math.nan
        if not (math.isfinite(mean) and 0 < std < math.inf):
            raise UserError(
                "A scaling is a mean and a standard deviation above 0, such as 0.1307,0.3081."
            )
        return cls(mean, std)

    def __str__(self) -> str:
        if self.std < 0:
            paper, ink = -self.mean / self.std, (1 - self.mean) / self.std
            return f"{paper:.3g} for paper and {ink + 0:.3g} for ink"
        return RANGES.get(self, f"mean {self.mean:g} and std {self.std:g}")


RANGES = {Scaling(0.0, 1.0): "0..1", Scaling(0.5, 0.5): "-1..1", Scaling(0.0, 1 / 255): "0..255"}
USUAL = [*RANGES, Scaling(0.1307, 0.3081)]


def connected(subject: Subject) -> Wiring:
    """The input that a trained module takes, and where its scores are."""
    subject.module.eval()
    try:
        return connect.for_drawing(subject, connect.first_success(subject))
    except Mistake as mistake:
        raise UserError(str(mistake)) from None


def best_wiring(module: nn.Module, wiring: Wiring, data: Split, given: Scaling | None) -> Wiring:
    """The wiring with the lowest loss. A larger image may have been padded, or resized."""
    data = data[: max(MIN_IMAGES, PIXELS_TRIED // wiring.side**2)]
    choices = [
        replace(wiring, mean=mean, std=std, fit=fit)
        for mean, std in ([given] if given else USUAL)
        for fit in dict.fromkeys([wiring.fit, "resize" if wiring.side != SIDE else wiring.fit])
    ]

    def loss(choice: Wiring) -> float:
        return _loss(logits_of(Classifier(module, choice), data.images), data.labels)

    return min(choices, key=loss)


def share_right(logits: Tensor, data: Split) -> float:
    return (logits.argmax(dim=1) == data.labels).float().mean().item()


def is_like_guessing(accuracy: float, classes: int) -> bool:
    return accuracy < 1 / classes + BETTER_THAN_GUESSING * (1 - 1 / classes)


def _loss(logits: Tensor, labels: Tensor) -> float:
    """At the best temperature, or larger inputs would win just by making a timid model surer."""
    if are_squashed(logits):
        logits = logits.clamp(min=1e-12).log()
    loss = min(F.cross_entropy(logits / t, labels).item() for t in TEMPERATURES)
    return loss if math.isfinite(loss) else math.inf
