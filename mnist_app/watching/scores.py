"""Sort a loop's tests by the examples that they use: training, validation or test."""

import linecache
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mnist_app.watching import history, nearest
from mnist_app.watching.examples import MOSTLY_MATCHED, Examples, Identity
from mnist_app.watching.history import Round, Stretch
from mnist_app.watching.mnist_index import FIRST_TEST, UNKNOWN
from mnist_app.watching.passes import Pass

MAX_SETS = 8
MAX_KEYS = 20_000
A_PEEK = 100  # examples; fewer are no set of their own, beside a larger one
MIN_TO_TELL = 16  # examples, for a batch to show by itself that another set has begun
LEARNT = "learnt"  # stands for the training set in `Round.scores`


@dataclass(eq=False)
class Scoring:
    """Passes in a row, over one set of examples."""

    first: Pass
    identity: Identity  # of that pass
    kind: str  # "test", "validation", or "" if its examples do not say
    source: object
    epoch: Round
    total: Stretch = field(default_factory=Stretch)
    keys: set[int] = field(default_factory=set)
    learnt: float = 0  # examples
    is_compared: bool = False  # with its labels, by the script
    is_shaken: bool = True  # each batch was changed at random

    def is_named(self, pattern: str) -> bool:
        """What the learner calls it tells what they take it for."""
        return any(re.search(pattern, linecache.getline(*line), re.I) for line in self.first.stack)


@dataclass(eq=False)
class HeldOut:
    latest: Scoring  # the largest at its moment
    kind: str
    keys: set[int]
    curve: list[Stretch] = field(default_factory=list)
    is_shaken: bool = True  # in every test, and each image once

    def holds(self, scoring: Scoring) -> bool:
        ours, theirs = self.latest.first, scoring.first
        is_same_code = (ours.stack, self.latest.kind) == (theirs.stack, scoring.kind)
        if is_same_code and ours.data is theirs.data and ours.seen != theirs.seen:
            return True
        return len(self.keys & scoring.keys) > min(len(self.keys), len(scoring.keys)) / 2


class Scores:
    def __init__(self, examples: Examples):
        self.examples = examples
        self.sets: list[HeldOut] = []
        self.open: Scoring | None = None
        self.on_learnt: Scoring | None = None  # the largest

    def add(self, batch: Pass, identity: Identity, epoch: Round) -> Scoring:
        """The caller adds the batch's loss and answers to the result's total."""
        learnt, kind = self.examples.share_learnt(identity), _kind(batch, identity)
        source: object = id(batch.delivery.lap) if batch.delivery else None
        if not batch.delivery and batch.size >= MIN_TO_TELL:
            source = kind, learnt > 0.5
        scoring = self.open
        if (
            not scoring
            or (scoring.first.seen, scoring.first.stack) != (batch.seen, batch.stack)
            or scoring.first.line != batch.line
            or batch.lap
            or (source and scoring.source != source)
            or (not batch.delivery and self._has_come(scoring, identity))
        ):
            self.close()
            scoring = self.open = Scoring(batch, identity, kind, source, epoch)
        if len(scoring.keys) < MAX_KEYS:
            scoring.keys.update(identity.keys.tolist())
        scoring.learnt += learnt * batch.size
        scoring.is_compared |= batch.targets is not None
        scoring.is_shaken &= bool(batch.shaken) and identity.is_changed
        return scoring

    def close(self) -> None:
        scoring, self.open = self.open, None
        if not scoring:
            return
        total = scoring.total
        if scoring.learnt > total.examples / 2:
            if not self.on_learnt or total.examples >= self.on_learnt.total.examples:
                self.on_learnt = scoring
                if total.examples >= scoring.epoch.training.examples:
                    scoring.epoch.scores[LEARNT] = total
            return
        held = next((one for one in self.sets if one.holds(scoring)), None)
        if not held:
            held = HeldOut(scoring, scoring.kind, scoring.keys)
            self.sets = [*self.sets[: MAX_SETS - 1], held]
        is_again = bool(held.curve) and held.curve[-1].seen == total.seen
        is_once_each = len(scoring.keys) >= min(MAX_KEYS, 0.9 * total.examples)
        held.is_shaken &= scoring.is_shaken and is_once_each
        largest = max((one.examples for one in held.curve), default=0)
        if is_again and total.examples <= held.curve[-1].examples:
            held.is_shaken &= scoring.is_compared  # or else the answers may be averaged
        elif scoring.is_compared or total.examples > largest / 2:  # not just a look at a few
            held.curve[len(held.curve) - is_again :] = [total]
            held.latest, held.keys = scoring, max(held.keys, scoring.keys, key=len)
            scoring.epoch.scores[held] = total
            _thin(held.curve)

    def match_strangers(self) -> None:
        """Tell by their nearest matches whether changed digits are MNIST's test images."""
        if any(held.kind for held in self.sets) or not self.examples.known():
            return
        for held in self.sets:
            if (images := nearest.as_grey(held.latest.first.inputs[:A_PEEK])) is not None:
                numbers, is_sure = nearest.matches(images)
                if is_sure.mean() >= MOSTLY_MATCHED:
                    held.kind = _kind_of(numbers[is_sure])

    def named(self, epoch_size: int) -> dict[str, HeldOut]:
        """The validation set and the test set, as far as there are any."""
        sets = self.held_out(epoch_size)
        sets = [one for one in sets if len(one.keys) >= A_PEEK] or sets
        sets = [one for one in sets if one.kind] or sets  # others may be changed copies of those
        tests = [one for one in sets if one.kind == "test"]
        if not tests and sets:
            by_name = [one for one in sets if one.latest.is_named(r"(?<![a-z])test(?!ing)")]
            by_name = [one for one in by_name if not one.latest.is_named(r"(?<![a-z])val")]
            tests = by_name if len(sets) > 1 or not sets[0].kind else []
            tests = tests or sets[1:2]
        others = [one for one in sets if one not in tests[-1:]]
        named = {"validation": others[0]} if others else {}
        is_spoilt = self.examples.tests_learnt() > 0
        return named | ({"test": tests[-1]} if tests and not is_spoilt else {})

    def held_out(self, epoch_size: int) -> list[HeldOut]:
        """Early in the first epoch, the training set itself is unlearnt."""
        return [
            held
            for held in self.sets
            if held.curve[-1].seen >= epoch_size
            or self.examples.share_learnt(held.latest.identity) < 0.5
        ]

    @staticmethod
    def _has_come(scoring: Scoring, identity: Identity) -> bool:
        return len(identity.keys) >= MIN_TO_TELL and scoring.keys.issuperset(identity.keys.tolist())


def _kind(batch: Pass, identity: Identity) -> str:
    numbers = identity.numbers
    if np.mean(numbers < UNKNOWN) > 0.5:
        return _kind_of(numbers[numbers < UNKNOWN])
    dataset = batch.delivery.served.dataset if batch.delivery else None
    if isinstance(is_training := getattr(dataset, "train", None), bool):
        return "validation" if is_training else "test"
    folder = Path(str(getattr(dataset, "root", ""))).name.lower()
    return "test" if folder.startswith("test") else "validation" if folder.startswith("val") else ""


def _kind_of(numbers: np.ndarray) -> str:
    return "test" if np.mean(numbers >= FIRST_TEST) > 0.5 else "validation"


def _thin(curve: list[Stretch]) -> None:
    """Drop the point that is closest to its neighbours."""
    if len(curve) > history.MAX_POINTS:
        at = [stretch.seen for stretch in curve]
        del curve[min(range(1, len(at) - 1), key=lambda n: at[n + 1] - at[n - 1])]
