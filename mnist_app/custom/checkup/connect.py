"""Find out, by trying, what input a module takes and where its scores are."""

import re
from collections.abc import Iterator
from dataclasses import replace

import torch

from mnist_app.custom.checkup import shapes
from mnist_app.custom.checkup.findings import Explanation, Mistake
from mnist_app.custom.checkup.trial import Subject, Trial, noise
from mnist_app.runs.classifier import SIDE, Wiring

SHAPES = [(1, SIDE, SIDE), (SIDE * SIDE,), (SIDE, SIDE)]
LARGER = [  # the images that well-known convolutional networks were written for
    Wiring((1, 32, 32), side=32),
    *(Wiring((1, side, side), side=side, fit="resize") for side in (64, 224, 227)),
]
BATCH = 11  # a size that nobody hard-codes, and that divides no usual layer size
MAX_BATCH_SIZE, MAX_GUESSES = 512, 24  # when looking for a hard-coded one


def first_success(subject: Subject) -> Trial:
    """A trial that gave a score for each class, in whichever mode the module is in."""
    failures = []
    for shape in SHAPES:
        trial = subject.attempt(Wiring(shape), noise(BATCH))
        if trial.worked:
            return trial
        failures.append(trial)

    # The shape that got furthest is the one that the learner had in mind.
    closest = max(failures, key=_progress)
    if any(call.name == "conv2d" for call in failures[0].calls):
        for wiring in LARGER:
            trial = subject.attempt(wiring, noise(3))
            if trial.worked:
                return trial
            if trial.outputs and not closest.outputs:  # it fits, and only its end is wrong
                closest = trial
    if size := _fixed_batch_size(subject, closest.wiring):
        raise Mistake(*shapes.explain_batch_size(subject, closest, size), closest.wiring)
    raise Mistake(*shapes.explain_trial(subject, closest), closest.wiring)


@torch.no_grad()
def for_drawing(subject: Subject, first: Trial) -> Wiring:
    """Complete the first trial's wiring. This leaves the module in evaluation mode."""
    subject.module.eval()
    wiring = replace(first.wiring, output=first.key)
    batch = subject.attempt(wiring, noise(2))
    if not batch.worked:
        raise Mistake(*shapes.explain_trial(subject, batch))
    return replace(wiring, spare=not subject.attempt(wiring, noise(1)).worked)


def notes(subject: Subject, wiring: Wiring) -> Iterator[Explanation]:
    if wiring.side != SIDE:
        size, change = f"{wiring.side}×{wiring.side}", {"pad": "padded", "resize": "enlarged"}
        yield subject.forward_line, (
            f"These layers fit {size} images, not {SIDE}×{SIDE}, "
            f"so each image is {change[wiring.fit]} to {size}."
        )  # fmt: skip
    if wiring.output is not None:
        ordinals: dict[int | str, str] = {0: "The first", 1: "The second", 2: "The third"}
        which = ordinals.get(wiring.output, "One")
        yield subject.forward_line, (
            f"`forward` returns several things. {which}, `output[{wiring.output!r}]`, "
            "is used as the scores, and the rest are ignored."
        )  # fmt: skip


def _progress(trial: Trial) -> tuple[int, bool]:
    """Layers passed; in a tie, a linear layer that was given flat input is the fairer test."""
    failed = trial.failed
    unflattened = failed is not None and failed.name == "linear" and failed.tensors[0].dim() > 2
    return sum(bool(call.weights) for call in trial.calls), not unflattened


@torch.no_grad()
def _fixed_batch_size(subject: Subject, wiring: Wiring) -> int | None:
    """Try the numbers in the source as batch sizes."""
    subject.module.eval()
    if subject.attempt(wiring, noise(BATCH)).worked:
        return None  # the size is not to blame; training mode is
    numbers = sorted({int(n) for n in re.findall(r"\b\d{1,3}\b", subject.lines.source.text)})
    sizes = [n for n in numbers if 0 < n <= MAX_BATCH_SIZE][:MAX_GUESSES]
    return next((n for n in sizes if subject.attempt(wiring, noise(n)).worked), None)
