"""Score a model on labelled drawings, labelled pictures or MNIST's test set."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.reading import answer
from mnist_app.reading.files import Item, read_file
from mnist_app.runs.classifier import Predictor

BINS = 15
LABEL = re.compile(r"[0-9][0-9\s]*")
CLUTTER = ("Thumbs.db", "desktop.ini")  # and hidden files: what file browsers leave in folders


@dataclass
class Score:
    count: int = 0
    right: int = 0
    unsure: int = 0
    unreadable: int = 0
    labelled: int = 0
    # For each band of confidence: the sum of the confidences, minus the answers that were right.
    overconfidence: list[float] = field(default_factory=lambda: [0.0] * BINS)

    def add(self, label: str | None, text: str, confidence: float, unsure: bool) -> None:
        """The label None means "no digit". No guess is right then: look at `unsure` instead."""
        self.count += 1
        self.unsure += unsure
        if label is not None:
            right = "".join(text.split()) == "".join(label.split())
            self.right += right
            self.labelled += 1
            self.overconfidence[min(int(confidence * BINS), BINS - 1)] += confidence - right

    def as_json(self) -> dict[str, float | None]:
        miscalibration = sum(map(abs, self.overconfidence))
        return {
            "count": self.count,
            "accuracy": self.right / self.count,
            "unsure": self.unsure / self.count,
            "calibration_error": miscalibration / self.labelled if self.labelled else None,
            "unreadable": self.unreadable,
        }


def score_mnist(model: Predictor) -> Score:
    images, labels = mnist.load("test")
    confidences, guesses = answer.predict(model, mnist.to_unit(images)).max(dim=1)
    score = Score()
    for label, guess, sure in zip(
        labels.tolist(), guesses.tolist(), confidences.tolist(), strict=True
    ):
        score.add(str(label), str(guess), sure, sure < model.threshold)
    return score


def score_set(path: Path, model: Predictor, on_error: Callable[[str], object]) -> Score:
    """Items that cannot be read are reported and counted apart."""
    score = Score()
    for item in _items(path, model):
        label = str(item.label).strip() if item.label is not None else None
        if item.reading is None or not (label is None or LABEL.fullmatch(label)):
            problem = item.error or 'Its label must be digits, such as "7", or null for no digit.'
            on_error(f"{item.source}: {problem}")
            score.unreadable += 1
        else:
            confidence = math.prod(max(digit.probabilities) for digit in item.reading.digits)
            score.add(label, item.reading.text or "", confidence, item.reading.unsure)
    if not score.count:
        raise UserError(f"{path} has nothing to score. Give a .jsonl file or a folder per label.")
    return score


def _items(path: Path, model: Predictor) -> Iterator[Item]:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    files = sorted(path.glob("[!.]*/[!.]*")) if path.is_dir() else [path]
    for file in files:
        if file.name not in CLUTTER:
            yield from read_file(file, model)
