"""Follow a model while it trains: its curves and epochs, its layers' health, and a peek at it."""

import math
import time
from typing import Any

import torch

from mnist_app.data.dataset import Dataset
from mnist_app.data.mnist import to_unit
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.record import Curves, Epoch, Point
from mnist_app.training import figures
from mnist_app.training.batches import Batches
from mnist_app.training.curves import TrainingCurve, average, measure
from mnist_app.training.health import Health, evaluating
from mnist_app.training.loop import Step
from mnist_app.training.scoring import logits_of

QUICK_VALIDATION = 500  # images behind each point of the curve but the last
VALIDATION_SHARE = 0.1  # images validated on after an epoch, for each that it learnt from
HEALTH_IMAGES = 128
MAX_PAUSES = 40
PEEK_TILES = 10  # images, and filters
PEEK_SHARE = 0.01  # of the time, at most


def validate(
    model: Classifier, dataset: Dataset, epoch: float, device: str, count: int = QUICK_VALIDATION
) -> list[Point]:
    """A point for the validation curve, or none if there are no validation images."""
    sample = dataset.validation[:count]
    with evaluating(model):
        logits = logits_of(model, sample.images, device)
    return [measure(epoch, logits, sample.labels)] if sample else []


class Follower:
    """`unseen` is False if the model may have learnt from the validation images, elsewhere."""

    def __init__(
        self,
        model: Classifier,
        batches: Batches,
        validation: list[Point],
        device: str,
        unseen: bool = True,
    ):
        self.model, self.validation, self.device, self.unseen = model, validation, device, unseen
        self.dataset = batches.dataset
        self.steps_an_epoch, epochs = len(batches), batches.recipe.epochs
        self.done, self.total = 0, len(batches) * epochs
        self.pauses = _pauses(len(batches), epochs)
        self.affordable = min(len(self.dataset.validation), round(VALIDATION_SHARE * batches.size))
        self.finished_epochs: list[Epoch] = []
        self.this_epoch: list[Step] = []
        self.training = TrainingCurve(len(batches), epochs)
        images = self.dataset.train.images[:HEALTH_IMAGES]
        self.health = Health(model.module, model.wiring.inputs(to_unit(images.to(device))))
        self.started = time.perf_counter()

    def see(self, step: Step) -> None:
        self.done = step.done
        self.training.add(step)
        self.this_epoch.append(step)
        if step.diverged:
            return
        if step.done in self.pauses:
            self.health.after_step(self.epoch)
        if step.done in self.pauses and 1 < step.done < self.total:  # scoring adds the last point
            self.validation += validate(self.model, self.dataset, self.epoch, self.device)
        if step.done % self.steps_an_epoch == 0 and step.done < self.total:
            self.finished_epochs += self._current_epoch(**self._held_out())
            self.this_epoch = []
        if step.done + 1 in self.pauses:
            self.health.before_step()

    @property
    def epoch(self) -> float:
        return self.done / self.steps_an_epoch

    def curves(self) -> Curves:
        return Curves.model_construct(training=self.training.points(), validation=self.validation)

    def epochs(self) -> list[Epoch]:
        """Scoring completes the last, with all the validation and test images."""
        return self.finished_epochs + self._current_epoch()

    def seconds_left(self) -> float:
        return (time.perf_counter() - self.started) * (self.total / self.done - 1)

    def _current_epoch(self, **held_out: Any) -> list[Epoch]:
        return [
            Epoch(epoch=epoch, training_loss=loss, training_accuracy=accuracy, **held_out)
            for epoch, loss, accuracy in average(self.this_epoch, self.steps_an_epoch)
        ]

    def _held_out(self) -> dict[str, Any]:
        """A long epoch is worth a longer look than the curve takes. A short one shares that."""
        if self.affordable > QUICK_VALIDATION:
            count = self.affordable
            points = validate(self.model, self.dataset, self.epoch, self.device, count)
        else:
            count = min(len(self.dataset.validation), QUICK_VALIDATION)
            points = [point for point in self.validation[-1:] if point.epoch == self.epoch]
        if not points or not self.unseen:
            return {}
        [(_, loss, accuracy)] = points
        return {"validation_loss": loss, "validation_accuracy": accuracy, "validation_count": count}


def _pauses(steps_an_epoch: int, epochs: int) -> set[int]:
    """The steps after which to look. As far as they go round, they fall on the ends of epochs."""
    total, count = steps_an_epoch * epochs, min(MAX_PAUSES, 4 + 2 * epochs)
    if epochs > count:
        every = steps_an_epoch * math.ceil(epochs / count)
        return {1, *range(every, total, every), total}
    count -= count % epochs
    return {1, *(math.ceil(total * number / count) for number in range(1, count + 1))}


class Peek:
    """Watch it learn: what the model makes of a few fixed images, and its first layer's weights."""

    def __init__(self, model: Classifier, dataset: Dataset, layers: list[str], device: str):
        self.model, self.classes, self.layers, self.device = model, dataset.classes, layers, device
        split = (dataset.validation or dataset.train)[:QUICK_VALIDATION]
        labels = split.labels.tolist()
        self.sample = split[torch.tensor([labels.index(n) for n in sorted({*labels})[:PEEK_TILES]])]
        self.digits = [
            {"image": figures.data_url(image[0]), "label": self.classes[label]}
            for image, label in zip(self.sample.images, self.sample.labels, strict=True)
        ]
        self.due = -math.inf

    def recent(self) -> dict[str, Any]:
        """The longer that a look takes, the longer it has to last."""
        if (start := time.perf_counter()) >= self.due:
            self.last = self.now()
            self.due = start + (time.perf_counter() - start) / PEEK_SHARE
        return self.last

    def now(self) -> dict[str, Any]:
        # The clock decides when this runs, so it must leave the random numbers as they were.
        kind = torch.device(self.device).type
        gpus = [] if kind == "cpu" else [self.device]
        with torch.random.fork_rng(gpus, device_type=kind), evaluating(self.model):
            guesses = logits_of(self.model, self.sample.images, self.device).argmax(dim=1)
        pairs = zip(self.digits, guesses.tolist(), strict=True)
        weights, side = self.model.module.state_dict(), self.model.wiring.side
        return {
            "digits": [{**digit, "guess": self.classes[guess]} for digit, guess in pairs],
            **figures.first_layer(weights, self.layers, side, PEEK_TILES),
        }
