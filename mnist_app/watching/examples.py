"""Know the examples that a loop is given: which are MNIST's, and which it has learnt from.

An image is known by its own pixels, or else by the row of its data set. Of those that neither
tells, a fair sample is kept, and matched with its nearest at the end.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mnist_app.runs.classifier import SIDE
from mnist_app.watching import mnist_index, nearest
from mnist_app.watching.deliveries import Delivery
from mnist_app.watching.mnist_index import FIRST_TEST, PADDED, ROWS, UNKNOWN, WIDTH
from mnist_app.watching.passes import Pass

BY_CHANCE = 1 / 2000  # at most, of other images, such as shifted ones, pass for one of MNIST's
MISSED = 1 / 5000  # at most, of MNIST's own images, are not known by their sketch
MAX_KEYS = 300_000  # of examples that are not MNIST's
SAMPLE = 384  # images
MOSTLY_MATCHED = 0.25  # of the sample; the rest must not lean towards the test images
MISMATCHED = 0.01  # at most, of the matches, are a test image by mistake
TEST_SHARE = 1 - FIRST_TEST / UNKNOWN
MULTIPLIERS = np.random.default_rng(0).integers(2**62, size=WIDTH) * 2 + 1


class Identity(NamedTuple):
    """Who each example of some passes is."""

    numbers: np.ndarray  # in MNIST, or UNKNOWN
    keys: np.ndarray  # that number, or else a hash of its values
    places: np.ndarray  # that key, or else a hash of its data set and row
    is_changed: bool  # some are not just MNIST's images, scaled


class Matches(NamedTuple):
    """Estimates for all the unknown images, from the sample."""

    digits: int = 0  # that are MNIST's
    tests: int = 0
    has_no_tests: bool = True


def identify(batches: list[Pass]) -> Identity:
    """The passes have inputs of one shape."""
    excerpts = np.concatenate([batch.excerpt for batch in batches])
    numbers = np.full(len(excerpts), UNKNOWN)
    if batches[0].inputs.numel() // batches[0].size in (SIDE * SIDE, PADDED * PADDED):
        numbers = mnist_index.numbers_of(excerpts)
    is_plain = bool(numbers.max() < UNKNOWN)
    if delivery := batches[-1].delivery:
        delivery.lap.is_plain = is_plain
    if is_plain:
        return Identity(numbers, numbers, numbers, False)
    starts = np.cumsum([0, *(batch.size for batch in batches)])
    has_strangers = np.maximum.reduceat(numbers, starts[:-1]) == UNKNOWN
    served = [
        (batch.delivery, slice(start, start + batch.size))
        for batch, start, is_strange in zip(batches, starts, has_strangers, strict=False)
        if batch.delivery and is_strange
    ]
    _look_at_originals(served, excerpts, numbers)
    keys, strange = numbers.copy(), numbers == UNKNOWN
    values = excerpts[strange].reshape(-1, WIDTH).view(np.int32).astype(np.int64)
    keys[strange] = values @ MULTIPLIERS | 2**62
    places = keys.copy()
    for delivery, rows in served:
        place = np.add(delivery.served.rows, id(delivery.served.dataset) % 2**36 << 24)
        places[rows] = np.where(strange[rows], place, keys[rows])
    return Identity(numbers, keys, places, True)


def _look_at_originals(
    served: list[tuple[Delivery, slice]], excerpts: np.ndarray, numbers: np.ndarray
) -> None:
    """A class of the learner's may serve other rows than it was asked for, so its labels decide."""
    held = [
        (one, rows, one.originals[:, ROWS]) for one, rows in served if one.originals is not None
    ]
    if not held:
        return
    found = mnist_index.numbers_of(np.concatenate([part for *_, part in held]))
    for delivery, rows, part in held:
        theirs, found = found[: len(part)], found[len(part) :]
        if _serves_its_rows(delivery) or (
            delivery.labels is not None
            and np.array_equal(mnist_index.digits_of(theirs), delivery.labels.cpu())
        ):
            numbers[rows], excerpts[rows] = theirs, part


def _serves_its_rows(delivery: Delivery) -> bool:
    home = getattr(type(delivery.served.dataset).__getitem__, "__module__", "")
    return delivery.originals is not None and home.startswith(
        ("torch.", "torchvision.", "mnist_app.")
    )


class Examples:
    def __init__(self) -> None:
        self.learnt = np.zeros(UNKNOWN + 1, bool)  # by number; the last stays False
        self.others: set[int] = set()  # the keys of other examples
        self.places: set[int] = set()
        self.other_tests: set[int] = set()  # those of a set with `train=False`, ...
        self.name = "MNIST"  # ... and its name
        self.count = self.strangers = self.foreign = 0  # those last are from another data set
        self.has_gaps = False  # it has also learnt in passes that we could not see
        self.sample = torch.empty(0, SIDE, SIDE, dtype=torch.float32)  # of the strangers
        self.tickets = np.empty(0)  # each stranger draws one, and the lowest are kept
        self.lottery = np.random.default_rng(0)
        self.matches = Matches()

    def learn(self, batches: list[Pass], identity: Identity) -> None:
        self.learnt[identity.numbers], self.learnt[UNKNOWN] = True, False
        self.count += len(identity.numbers)
        strange = identity.numbers == UNKNOWN
        if not strange.any():
            return
        self.strangers += int(np.count_nonzero(strange))
        if len(self.others) < MAX_KEYS:
            self.others.update(identity.keys[strange].tolist())
            self.places.update(identity.places[strange].tolist())
        start = 0
        for batch in batches:
            rows, start = slice(start, start + batch.size), start + batch.size
            if len(strangers := strange[rows].nonzero()[0]):
                self._meet(batch, strangers, identity.keys[rows])

    def _meet(self, batch: Pass, strangers: np.ndarray, keys: np.ndarray) -> None:
        images, delivery = batch.inputs, batch.delivery
        if delivery and _serves_its_rows(delivery):
            images, dataset = torch.from_numpy(delivery.originals), delivery.served.dataset
            if hasattr(dataset, "classes") and type(dataset).__name__ != "MNIST":
                self.foreign += len(strangers)
            if getattr(dataset, "train", None) is False and len(strangers) > batch.size / 2:
                self.other_tests.update(keys[strangers].tolist())
                self.name = type(dataset).__name__
        tickets = self.lottery.random(len(strangers))
        wins = tickets < (self.tickets[-1] if len(self.tickets) == SAMPLE else 1)
        wins[np.argsort(tickets)[SAMPLE:]] = False
        if wins.any() and (grey := nearest.as_grey(images.detach()[strangers[wins]])) is not None:
            tickets = np.concatenate([self.tickets, tickets[wins]])
            kept = tickets.argsort()[:SAMPLE]
            self.sample, self.tickets = torch.cat([self.sample, grey])[kept], tickets[kept]

    def match_strangers(self) -> None:
        """This can take a second, so it is left until the end."""
        if self.strangers <= self.count * MISSED or not len(self.sample):
            self.matches = Matches(has_no_tests=self.strangers <= self.count * MISSED)
            return
        numbers, is_sure = nearest.matches(self.sample)
        sure, unsure = numbers[is_sure] >= FIRST_TEST, np.unique(numbers[~is_sure]) >= FIRST_TEST
        distinct = len(np.unique(numbers[is_sure & (numbers >= FIRST_TEST)]))
        has_tests = distinct > 2 + MISMATCHED * len(sure) or (distinct and sure.mean() > 0.5)
        expected = TEST_SHARE * len(unsure)
        leans_to_tests = unsure.sum() > expected + 4 * expected**0.5
        is_matched = is_sure.mean() >= MOSTLY_MATCHED
        is_shown = (is_matched or self.foreign == self.strangers) and not leans_to_tests
        total = min(len(self.places), FIRST_TEST)
        self.matches = Matches(
            digits=total if is_matched else 0,
            tests=min(round(total * sure.mean()), UNKNOWN - FIRST_TEST)
            if has_tests and is_matched
            else 0,
            has_no_tests=bool(is_shown and not has_tests),
        )

    def share_learnt(self, identity: Identity) -> float:
        learnt = self.learnt[identity.numbers]
        for row in (identity.numbers == UNKNOWN).nonzero()[0]:
            learnt[row] = identity.keys[row] in self.others or identity.places[row] in self.places
        return float(learnt.mean())

    def known(self) -> int:
        """How many of MNIST's images it has learnt from."""
        exact = int(np.count_nonzero(self.learnt)) if self._surely_learnt(0) else 0
        return max(exact, self.matches.digits)

    def distinct(self) -> int:
        return self.known() or min(len(self.others), len(self.places))

    def tests_learnt(self) -> int:
        return max(self._surely_learnt(FIRST_TEST), self.matches.tests, len(self.other_tests))

    def tests_unlearnt(self) -> bool:
        """Whether the test images are shown to be unlearnt, as a test score needs."""
        return self.matches.has_no_tests and not self.has_gaps and not self.tests_learnt()

    def _surely_learnt(self, first: int) -> int:
        if self.count == self.strangers:
            return 0
        count = int(np.count_nonzero((self.learnt & mnist_index.unmistakable())[first:]))
        return count if count > self.strangers * BY_CHANCE else 0


def pixel_range(inputs: Tensor) -> tuple[float, float] | None:
    """The values of paper and of ink, for images on a plain background."""
    if inputs.numel() < len(inputs) * SIDE * SIDE or (inputs == inputs.min()).float().mean() < 0.2:
        return None
    return inputs.min().item(), inputs.max().item()
