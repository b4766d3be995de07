"""Follow a model while it trains: the two curves, and the health of its layers."""

import math
import time

from mnist_app.data.dataset import Dataset
from mnist_app.data.mnist import to_unit
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.record import Curves, Point
from mnist_app.training.batches import Batches
from mnist_app.training.curves import TrainingCurve, measure
from mnist_app.training.health import Health, evaluating
from mnist_app.training.loop import Step
from mnist_app.training.scoring import logits_of

QUICK_VALIDATION = 500  # images behind each point of the curve but the last
HEALTH_IMAGES = 128
MAX_PAUSES = 40


def validate(model: Classifier, dataset: Dataset, epoch: float, device: str) -> list[Point]:
    """A point for the validation curve, or none if there are no validation images."""
    sample = dataset.validation[:QUICK_VALIDATION]
    with evaluating(model):
        logits = logits_of(model, sample.images, device)
    return [measure(epoch, logits, sample.labels)] if sample else []


class Follower:
    def __init__(self, model: Classifier, batches: Batches, validation: list[Point], device: str):
        self.model, self.validation, self.device = model, validation, device
        self.dataset = batches.dataset
        self.steps_an_epoch, epochs = len(batches), batches.recipe.epochs
        self.done, self.total = 0, len(batches) * epochs
        self.pause_every = math.ceil(self.total / min(MAX_PAUSES, 4 + 2 * epochs))
        self.training = TrainingCurve(len(batches), epochs)
        images = self.dataset.train.images[:HEALTH_IMAGES]
        self.health = Health(model.module, model.wiring.inputs(to_unit(images.to(device))))
        self.started = time.perf_counter()

    def see(self, step: Step) -> None:
        self.done = step.done
        self.training.add(step)
        if self._pauses_at(step.done) and not step.diverged:
            self.health.after_step(self.epoch)
            if 1 < step.done < self.total:  # scoring adds the last point
                self.validation += validate(self.model, self.dataset, self.epoch, self.device)
        if self._pauses_at(step.done + 1):
            self.health.before_step()

    @property
    def epoch(self) -> float:
        return self.done / self.steps_an_epoch

    def curves(self) -> Curves:
        return Curves.model_construct(training=self.training.points(), validation=self.validation)

    def seconds_left(self) -> float:
        return (time.perf_counter() - self.started) * (self.total / self.done - 1)

    def _pauses_at(self, step: int) -> bool:
        return step in (1, self.total) or step % self.pause_every == 0
