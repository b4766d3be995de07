"""What a model was given and what it answered, as curves, scores and mistakes in the data.

A step only puts its passes in a queue. They are read many at once, which is far quicker.
"""

import linecache
import re
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from mnist_app.checkup import data_rules
from mnist_app.checkup.lines import Line
from mnist_app.checkup.loop_rules import PATIENCE, Mistakes
from mnist_app.runs.record import Curves, Epoch, Point
from mnist_app.watching import mnist_index
from mnist_app.watching.examples import MISMATCHED, Examples, Identity, identify, pixel_range
from mnist_app.watching.history import History, Stretch
from mnist_app.watching.mnist_index import FIRST_TEST, UNKNOWN
from mnist_app.watching.passes import Pass, guesses, loss_of
from mnist_app.watching.samples import Samples
from mnist_app.watching.scores import LEARNT, Scores

MAX_QUEUED = 256  # passes
MAX_VALUES = 2**23  # in their inputs
MAX_LABELS = 20_000  # kept to see their order
ENOUGH_LABELS = 3000  # to see whether they fit their images
A_SCORE = 200  # examples, at least
MAY_BE_A_SCORE = 20
STARTS_BY_HAND = re.compile(r"\b(iter|next)\(|__iter__")


class Labelled:
    """The digit, the label and the guess of each of the first images."""

    def __init__(self) -> None:
        self.rows = np.empty((3, 0), int)
        self.line: Line = ("", 0)
        self.is_judged = False

    @property
    def is_enough(self) -> bool:
        return self.rows.shape[1] >= ENOUGH_LABELS

    def add(self, numbers: np.ndarray, labels: np.ndarray, guessed: np.ndarray, line: Line) -> None:
        rows = np.stack([mnist_index.digits_of(numbers), labels, guessed])
        self.rows = np.concatenate([self.rows, rows[:, (numbers < UNKNOWN) & (labels >= 0)]], 1)
        self.line = self.line if self.line[1] else line  # only the first passes know their loss's


class Journal:
    """It outlasts a `with` block, so that the curves go on if the model is trained again."""

    def __init__(self, examples: Examples) -> None:
        self.examples, self.history, self.samples = examples, History(), Samples()
        self.scores = Scores(examples)
        self.queue: list[Pass] = []
        self.queued = 0  # values
        self.pixel_range: tuple[float, float] | None = None
        self.criterion = ""
        self.is_augmented = self.has_added_terms = False
        self.is_a_part = False  # its outputs go on into another model
        self.fed: set[bool] = set()  # for its passes: whether another model made the inputs
        self.fallbacks = {"served", "digits"}  # labels that a pass may be given if it shows none

    def begin(self, mistakes: Mistakes) -> None:
        self.mistakes, self.scores.on_learnt = mistakes, None
        self.labels = np.empty(0, int)
        self.in_training, self.in_tests = Labelled(), Labelled()
        self.unread = 0  # new examples that it answered with no labels in our sight
        self.is_over = False

    @property
    def is_critic(self) -> bool:
        """A GAN's discriminator is meant to be right only half of the time."""
        return len(self.fed) == 2

    def trained(self, batches: list[Pass]) -> None:
        self.queue += batches
        self.queued += batches[0].inputs.numel()
        if len(self.queue) >= MAX_QUEUED or self.queued >= MAX_VALUES:
            self.catch_up()

    def catch_up(self) -> None:
        queue, self.queue, self.queued = self.queue, [], 0
        if queue:
            self.scores.close()
        for _, alike in groupby(queue, _sort):
            self._read(list(alike))

    def _read(self, batches: list[Pass]) -> None:
        first, identity = batches[0], identify(batches)
        if first.value is not None:
            labels, guessed = self._answers(batches, identity)
            self._follow(batches, identity, labels, guessed)
            if labels is not None and guessed is not None and first.targets is not None:
                self._note_labels(batches, identity, labels, guessed)
        if first.is_learnt:
            self.examples.learn(batches, identity)

    def _answers(
        self, batches: list[Pass], identity: Identity
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Each example's label and guess, if the model chooses between classes."""
        first = batches[0]
        if first.targets is None and not self.is_a_part:  # the loss is their own formula
            labels = self._fallback(batches, identity)
        else:
            labels = _joined([batch.labels() for batch in batches])
        if labels is None:
            return None, None
        logits = torch.cat([batch.logits for batch in batches])
        return labels, guesses(logits, first.criterion or self.criterion).numpy(force=True)

    def _fallback(self, batches: list[Pass], identity: Identity) -> np.ndarray | None:
        shape = batches[0].logits.shape[1:]
        if batches[0].returns_images:
            return None
        is_classifier = shape == (10,) or (len(shape) == 1 and self.labels.size)
        labels = _served_labels(batches) if is_classifier and "served" in self.fallbacks else None
        if labels is not None and 0 <= labels.min() <= labels.max() < max(2, shape[0]):
            return labels
        if "digits" in self.fallbacks and shape == (10,) and identity.numbers.max() < UNKNOWN:
            return mnist_index.digits_of(identity.numbers)
        return None

    def _follow(
        self,
        batches: list[Pass],
        identity: Identity,
        labels: np.ndarray | None,
        guessed: np.ndarray | None,
    ) -> None:
        starts = np.cumsum([0, *(batch.size for batch in batches)]).tolist()
        rights: list[int | None] = [None] * len(batches)
        if labels is not None:
            rights = np.add.reduceat(labels == guessed, starts[:-1], dtype=int).tolist()
        for batch, start, end, right in zip(batches, starts, starts[1:], rights, strict=False):
            if batch.delivery and (last := self.history.last):
                self._compare_batches(last, batch)
            self.history.add(batch, identity.keys[start:end], right)
            if batch.is_sampled:
                its = None if labels is None else torch.from_numpy(labels[start:end])
                self.samples.trained(batch.inputs, its, batch.data)
                self.is_augmented |= bool(batch.shaken) and identity.is_changed
            if not batch.is_fed:
                self.fed.add(False)
            elif labels is None or (labels[start:end] == labels[start]).all():
                self.fed.add(True)

    def _compare_batches(self, last: Pass, batch: Pass) -> None:
        before, now = last.delivery, batch.delivery
        if before and now and before.lap is not now.lap:
            rows, lap = now.served.rows, now.lap
            is_same = rows == before.served.rows and len(rows) < lap.size
            is_slip = is_same and bool(STARTS_BY_HAND.search(linecache.getline(*lap.line)))
            if self.mistakes.keeps_happening("same batch", is_slip, PATIENCE // 2):
                message = data_rules.same_batch(PATIENCE // 2, len(rows), lap.size)
                self.mistakes.report("same-batch", lap.line, message)
        elif before is not now:
            self.mistakes.keeps_happening("same batch", False)

    def _note_labels(
        self, batches: list[Pass], identity: Identity, labels: np.ndarray, guessed: np.ndarray
    ) -> None:
        if len(self.labels) >= MAX_LABELS:
            return
        self.labels = np.concatenate([self.labels, labels])
        numbers = identity.numbers
        known = numbers < UNKNOWN
        if known.any() and np.mean(mnist_index.digits_of(numbers[known]) == labels[known]) < 0.8:
            self.fallbacks.discard("digits")
        served = _served_labels(batches)
        if served is not None and np.mean(served == labels) < 0.8:
            self.fallbacks.discard("served")
        if not self.in_training.is_enough:
            rows = np.sort(np.unique(numbers, return_index=True)[1])
            rows = rows[~self.examples.learnt[numbers[rows]]]  # it may know others by heart
            self.in_training.add(numbers[rows], labels[rows], guessed[rows], batches[0].judged_at)

    def tested(self, batch: Pass) -> bool:
        """A pass that nothing was learnt from. Returns whether it was a test on new examples."""
        self.catch_up()
        identity = identify([batch])
        is_learnt = self.examples.share_learnt(identity) > 0.5
        labels, guessed = self._answers([batch], identity)
        is_new_to_test = not batch.training or np.mean(identity.numbers < FIRST_TEST) < MISMATCHED
        if batch.targets is None and not is_new_to_test and not batch.delivery:
            labels = None
        if labels is None and (batch.loss is None or self.has_added_terms):
            self.unread += 0 if is_learnt else batch.size
            return False
        loss, right, classes = batch.loss, None, None
        if labels is not None and guessed is not None:
            right, classes = int(np.count_nonzero(labels == guessed)), torch.from_numpy(labels)
            if loss is None:
                loss = loss_of(batch.logits, classes.to(batch.logits.device), self.criterion)
            if batch.targets is not None and not self.in_tests.is_enough and batch.seen:
                self.in_tests.add(identity.numbers, labels, guessed, batch.judged_at)
        scoring = self.scores.add(batch, identity, self.history.rounds[-1])
        scoring.total.add(batch.seen, batch.size, loss or 0, right)
        scoring.total.has_own_loss |= batch.loss is not None
        if not is_learnt:
            self.samples.tested(batch.inputs, classes, batch.data, batch.seen)
            if batch.seen and scoring.first is batch:
                message = data_rules.scaling_mismatch(self.pixel_range, pixel_range(batch.inputs))
                self.mistakes.report("scaling-mismatch", batch.line, message)
        return not is_learnt

    def check(self, last: Pass, step_size: float) -> None:
        """The rules that need many batches."""
        self.catch_up()
        report, examples = self.mistakes.report, self.examples
        message = data_rules.trained_on_test(examples.tests_learnt(), examples.name)
        report("trained-on-test", last.line, message)
        if self.is_critic:
            return
        if step_size and (len(self.labels) < MAX_LABELS or self.history.seen < 5 * MAX_LABELS):
            report("unshuffled", last.line, data_rules.unshuffled(self.labels, step_size))
        for labelled in (self.in_training, self.in_tests):
            if self.is_over or (labelled.is_enough and not labelled.is_judged):
                labelled.is_judged = True
                report("wrong-labels", labelled.line, data_rules.wrong_labels(*labelled.rows))

    def check_tests(self, last: Pass, may_test_later: bool) -> None:
        """The rules that need to know of every test."""
        held_out, scoring = self.scores.held_out(self.epoch_size()), self.scores.on_learnt
        if self.is_critic or self.unread >= MAY_BE_A_SCORE or not self.history.training[-1].judged:
            return
        tests = [one for one in held_out if not _is_split_off(one.latest.first, last)]
        if tests and all(one.is_shaken for one in held_out):
            first = tests[-1].latest.first
            message = data_rules.augmented_test(first.shaken)
            self.mistakes.report("augmented-test", first.line, message)
        if held_out or not scoring or self.examples.tests_learnt():
            return
        first, count = scoring.first, scoring.total.examples
        is_score = scoring.is_compared or scoring.is_named("test|evaluat|acc|score")
        is_meant = scoring.is_named(r"train(ing)?[_ ]?(acc|loss|err|score|correct|metric)") or (
            may_test_later and first.data is not None and first.data is last.data
        )
        is_many = count >= max(A_SCORE, 2 * last.size) or count > 10 * A_SCORE
        if is_score and is_many and first.has_images and not is_meant:
            self.mistakes.report("tested-on-train", first.line, data_rules.tested_on_train(count))

    def epoch_size(self) -> int:
        history = self.history
        is_once_over = 0.9 * history.seen < self.examples.distinct() <= history.seen
        if self.is_over and is_once_over and not (history.size or history.promised):
            return history.seen
        return history.epoch_size()

    def curves(self) -> Curves:
        size = self.epoch_size()
        stretches = {"training": self.history.training}
        stretches |= {name: held.curve for name, held in self.scores.named(size).items()}
        points = {
            name: [self._point(one, size) for one in curve] for name, curve in stretches.items()
        }
        return Curves.model_construct(None, **points)

    def epochs(self) -> list[Epoch]:
        size, table = self.epoch_size(), []
        named = self.scores.named(size)
        for epoch in (one for one in self.history.rounds if one.training.examples):
            point = self._point(epoch.training, size)
            row = {"training_loss": point.loss, "training_accuracy": point.accuracy}
            if scored := epoch.scores.get(LEARNT):  # then that is the accuracy that is printed
                again = self._point(scored, size)
                row["training_accuracy"] = again.accuracy
                row["training_loss"] = again.loss if scored.has_own_loss else point.loss
            for name, held in named.items():
                if scored := epoch.scores.get(held):
                    _, row[f"{name}_loss"], row[f"{name}_accuracy"] = self._point(scored, size)
                    row[f"{name}_count"] = scored.examples
            table.append(Epoch(epoch=round(point.epoch, 3), **row))  # type: ignore[arg-type]
        return table

    def _point(self, stretch: Stretch, size: int) -> Point:
        point = stretch.point(size)
        return point._replace(accuracy=None) if self.is_critic else point


def _sort(batch: Pass) -> object:
    """Passes that agree in this can be read together."""
    shapes = batch.inputs.shape, batch.logits.shape
    return shapes, batch.criterion, batch.is_learnt, batch.value is None, batch.targets is None


def _is_split_off(test: Pass, training: Pass) -> bool:
    """A validation set from `random_split` or a sampler has to share the training's transform."""
    ours, theirs = test.delivery, training.delivery
    return bool(ours and theirs and ours.served.dataset is theirs.served.dataset)


def _served_labels(batches: list[Pass]) -> np.ndarray | None:
    return _joined([batch.delivery.labels if batch.delivery else None for batch in batches])


def _joined(parts: list[Tensor | None]) -> np.ndarray | None:
    tensors = [part for part in parts if part is not None]
    return torch.cat(tensors).numpy(force=True) if len(tensors) == len(parts) else None
