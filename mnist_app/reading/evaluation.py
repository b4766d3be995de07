"""Score a model on labelled drawings, labelled pictures, or images that are ready for it."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from mnist_app.data.classes import DIGITS, class_name
from mnist_app.data.dataset import Split
from mnist_app.data.examples import Examples, twins
from mnist_app.data.mnist import to_unit
from mnist_app.errors import UserError
from mnist_app.handwriting.pictures import folders
from mnist_app.reading import answer, doubt
from mnist_app.reading.distortion import Distortion
from mnist_app.reading.files import Item, read_file
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import Predictor

BINS = 15
NUMBER = re.compile(r"[\s.,/:-]*[0-9][0-9\s.,/:-]*")
TRIED = {"shift": (2, 4, 6, 8), "rotate": (15, 30, 45, 60, 90), "noise": (0.2, 0.4, 0.6, 0.8)}
TRIED_ON = 200  # test images, for each point of those curves


@dataclass
class Score:
    count: int = 0
    right: int = 0
    digits_right: int = 0  # with marks left out
    unsure: int = 0
    sure_and_wrong: int = 0
    unreadable: int = 0
    learnt: int = 0  # left out, as the model may have learnt from them
    labelled: int = 0
    # For each band of confidence: the sum of the confidences, minus the answers that were right.
    overconfidence: list[float] = field(default_factory=lambda: [0.0] * BINS)

    def add(self, label: str | None, text: str, confidence: float, unsure: bool) -> None:
        """The label None means "none of the classes", and the right answer to that is doubt."""
        if label is None:
            right = digits_right = unsure or not text
        else:
            right = "".join(text.split()) == "".join(label.split())
            is_number = NUMBER.fullmatch(label)
            digits_right = _digits(text) == _digits(label) if is_number else right
            self.labelled += 1
            self.overconfidence[min(int(confidence * BINS), BINS - 1)] += confidence - right
        self.count += 1
        self.right += right
        self.digits_right += digits_right
        self.unsure += unsure
        self.sure_and_wrong += not (right or unsure)

    def as_json(self) -> dict[str, float | None]:
        miscalibration = sum(map(abs, self.overconfidence))
        return {
            "count": self.count,
            "accuracy": self.right / self.count,
            "digits_accuracy": self.digits_right / self.count,
            "unsure": self.unsure / self.count,
            "sure_and_wrong": self.sure_and_wrong / self.count,
            "calibration_error": miscalibration / self.labelled if self.labelled else None,
            "unreadable": self.unreadable,
            "learnt": self.learnt,
        }


def score_images(images: Tensor, labels: Sequence[str], model: Predictor) -> Score:
    """For (N, 1, 28, 28) images of bytes."""
    if not labels:
        raise UserError("This run has no test set. Name a set of other examples to score it on.")
    if strange := set(labels) - set(model.classes):
        raise UserError(f'This run has no class "{min(strange)}".')
    confidences, guesses = answer.predict(model, to_unit(images)).max(dim=1)
    score = Score()
    for label, guess, sure in zip(labels, guesses.tolist(), confidences.tolist(), strict=True):
        score.add(label, model.classes[guess], sure, bool(doubt.is_unsure(sure, model.threshold)))
    return score


def learnt_among(images: Tensor, folder: Path) -> Tensor:
    """For each image, whether a run may have learnt from it."""
    run, dataset = store.read(folder), store.dataset_of(folder)
    dataset.fetch()
    splits = [dataset.train]
    splits += [dataset.validation] * run.trained_elsewhere + [dataset.test] * (
        not run.can_be_tested
    )
    return twins(images, torch.cat([split.images for split in splits])) >= 0


def score_unlearnt(examples: Examples, learnt: Tensor, model: Predictor) -> Score:
    if len(learnt) and learnt.all():
        raise UserError("The run has learnt from all of these examples. Score it on others.")
    new = examples.where(~learnt)
    return replace(score_images(new.images, new.labels, model), learnt=int(learnt.sum()))


def score_split(split: Split, classes: Sequence[str], model: Predictor) -> Score:
    return score_images(split.images, [classes[label] for label in split.labels.tolist()], model)


def score_set(path: Path, model: Predictor, on_error: Callable[[str], object]) -> Score:
    """Items that cannot be read are reported and counted apart."""
    score = Score()
    for item in _items(path, model):
        try:
            if item.reading is None:
                raise UserError(item.error)
            label = None if item.label is None else _label(item.label, model.classes)
        except UserError as error:
            on_error(f"{item.source}: {error}")
            score.unreadable += 1
        else:
            confidence = math.prod(max(digit.probabilities) for digit in item.reading.digits)
            score.add(label, item.reading.text or "", confidence, item.reading.unsure)
    if not score.count:
        raise UserError(f"{path} has nothing to score. Give a .jsonl file or a folder per label.")
    return score


def distorted(model: Predictor, distortion: Distortion) -> Predictor:
    """The same model, but every image is spoilt on its way in."""

    def spoil(module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        return distortion.apply(inputs[0])

    twin = Predictor(model.classifier, model.temperature, model.threshold, model.classes, model.ink)
    twin.register_forward_pre_hook(spoil)
    return twin


def no_test_set(folder: Path) -> str:
    run = store.read(folder).with_(test_accuracy=None)
    return f"{folder.name} has no test score, as {wording.score_basis(run)}."


def robustness(folder: Path) -> dict[str, list[tuple[float, float]]]:
    """For each kind of distortion, a run's accuracy at several strengths."""
    return _robustness(folder, store.load(folder))


@functools.lru_cache(maxsize=32)
def _robustness(folder: Path, model: Predictor) -> dict[str, list[tuple[float, float]]]:
    dataset = store.dataset_of(folder)
    sample = dataset.test[:TRIED_ON]
    if not (sample or dataset.train):
        raise UserError(f"{folder.name} came without its examples, so there is nothing to try.")
    if not (sample and store.read(folder).can_be_tested):
        raise UserError(no_test_set(folder))

    def accuracy(distortion: Distortion) -> float:
        guesses = answer.predict(model, distortion.apply(to_unit(sample.images))).argmax(dim=1)
        return int(torch.eq(guesses, sample.labels).sum()) / len(sample)

    untouched = (0, accuracy(Distortion()))
    return {
        kind: [untouched, *((x, accuracy(Distortion(**{kind: x}))) for x in strengths)]
        for kind, strengths in TRIED.items()
    }


def _label(label: object, classes: Sequence[str]) -> str:
    if tuple(classes) != DIGITS:
        if (name := class_name(label)) not in classes:
            raise UserError(f'This run has no class "{name}".')
        return name
    if not NUMBER.fullmatch(str(label)):
        raise UserError('Its label must be a number, such as "7" or "3.14", or null for no digit.')
    return str(label)


def _digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def _items(path: Path, model: Predictor) -> Iterator[Item]:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if not path.is_dir():
        yield from read_file(path, model)
        return
    splits = dict(folders.label_folders(path))
    for folder in [folder for folder in splits if splits[folder] == "test"] or splits:
        for file in folders.pictures(folder):
            yield from (replace(item, label=folder.name) for item in read_file(file, model))
