"""Find out, by trying, what input a module takes and where its scores are."""

import re
from dataclasses import replace
from typing import Literal

import torch

from mnist_app.checkup import shapes, unsaved
from mnist_app.checkup.budget import Budget
from mnist_app.checkup.findings import Mistake
from mnist_app.checkup.trial import Subject, Trial, noise
from mnist_app.findings import Finding, Place
from mnist_app.runs.classifier import SIDE, Wiring

# The images that well-known convolutional networks were written for.
LARGER: dict[int, Literal["pad", "resize"]] = {
    32: "pad",
    64: "resize",
    224: "resize",
    227: "resize",
}
BATCH = 11  # a size that nobody hard-codes, and that divides no usual layer size
MAX_BATCH_SIZE, MAX_GUESSES = 512, 24  # when looking for a hard-coded one
# When a search runs out, the first error is reported. A job is thought to hang after 10 seconds.
LARGER_SECONDS, GUESSING_SECONDS = 7, 3
BATCH_FIRST = (
    "This layer takes the first axis for the steps, but the batch comes first. "
    "Give it `batch_first=True`."
)


def first_success(subject: Subject) -> Trial:
    """A trial that gave a score for each class, in whichever mode the module is in."""
    closest = _closest(subject)
    if closest.worked:
        return closest
    if place := _batch_second(subject):
        raise Mistake("batch-second", place, BATCH_FIRST, closest.wiring)
    if size := _fixed_batch_size(subject, closest.wiring):
        raise Mistake(
            "fixed-batch-size", *shapes.explain_batch_size(subject, closest, size), closest.wiring
        )
    raise shapes.mistake(subject, closest)


@torch.no_grad()
def for_drawing(subject: Subject, first: Trial) -> Wiring:
    """Complete the first trial's wiring. This leaves the module in evaluation mode."""
    subject.module.eval()
    wiring = replace(first.wiring, output=first.key)
    kept = {t: name for t, name in unsaved.kept(subject.module).items() if first.size in t.shape}
    batch = subject.attempt(wiring, noise(2))
    if not batch.worked:
        raise unsaved.carried_over(subject, kept, batch) or shapes.mistake(subject, batch)
    return replace(wiring, spare=not subject.attempt(wiring, noise(1)).worked)


def notes(subject: Subject, wiring: Wiring) -> list[Finding]:
    said = {}
    if wiring.side != SIDE:
        size, change = f"{wiring.side}×{wiring.side}", {"pad": "padded", "resize": "enlarged"}
        said["larger-input"] = (
            f"These layers fit {size} images, not {SIDE}×{SIDE}, "
            f"so each image is {change[wiring.fit]} to {size}."
        )
    if wiring.channels > 1:
        said["colour-input"] = "These layers take colour, so the grey channel is repeated."
    if wiring.output is not None:
        ordinals: dict[int | str, str] = {0: "The first", 1: "The second", 2: "The third"}
        which = ordinals.get(wiring.output, "One")
        said["several-outputs"] = (
            f"`forward` returns several things. {which}, `output[{wiring.output!r}]`, "
            "is used as the scores, and the rest are ignored."
        )
    return [Finding.at(subject.forward_line, kind, text, "note") for kind, text in said.items()]


def _closest(subject: Subject) -> Trial:
    """The first trial that works. Or else the one that got furthest, as the learner meant it to."""
    double = any(weight.dtype == torch.float64 for weight in subject.module.parameters())
    inputs = [(1, SIDE, SIDE), (SIDE * SIDE,), (SIDE, SIDE)]
    if subject.trained:  # a new module had better be changed to take one channel
        inputs += [(3, SIDE, SIDE), (3 * SIDE * SIDE,)]
    failures = []
    for shape in inputs:
        trial = subject.attempt(Wiring(shape, double=double), noise(BATCH))
        if trial.worked:
            return trial
        failures.append(trial)

    closest = max(failures, key=_progress)
    convolved = (t.wiring for t in failures if any(call.name == "conv2d" for call in t.calls))
    if small := next(convolved, None):
        with Budget(LARGER_SECONDS):
            for side, fit in LARGER.items():
                wiring = replace(small, shape=(small.channels, side, side), side=side, fit=fit)
                trial = subject.attempt(wiring, noise(3))
                if trial.worked:
                    return trial
                if trial.outputs and not closest.outputs:  # it fits, and only its end is wrong
                    closest = trial
    return closest


def _progress(trial: Trial) -> tuple[int, bool, bool, int]:
    """Layers passed. In a tie, the input that suits the layer which failed is the fairer test."""
    failed = trial.failed
    unflattened = failed is not None and failed.name == "linear" and failed.tensors[0].dim() > 2
    passed = sum(bool(call.weights) for call in trial.calls)
    return passed, not trial.misfit, not unflattened, len(trial.wiring.shape)


def _batch_second(subject: Subject) -> Place | None:
    """The line of a layer that needs `batch_first=True`, if that alone makes the module work."""
    layers = [m for m in subject.module.modules() if getattr(m, "batch_first", None) is False]
    for layer in layers:
        vars(layer)["batch_first"] = True
    works = bool(layers) and _closest(subject).worked
    for layer in layers:
        vars(layer)["batch_first"] = False
    return subject.lines.made.get(layers[0], subject.forward_line) if works else None


@torch.no_grad()
def _fixed_batch_size(subject: Subject, wiring: Wiring) -> int | None:
    """Try the numbers in the source as batch sizes."""
    subject.module.eval()
    if subject.attempt(wiring, noise(BATCH)).worked:
        return None  # the size is not to blame; training mode is
    numbers = sorted({int(n) for n in re.findall(r"\b\d{1,3}\b", subject.lines.source.text)})
    sizes = [n for n in numbers if 0 < n <= MAX_BATCH_SIZE][:MAX_GUESSES]
    with Budget(GUESSING_SECONDS):
        return next((n for n in sizes if subject.attempt(wiring, noise(n)).worked), None)
    return None
