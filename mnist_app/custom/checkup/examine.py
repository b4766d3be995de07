"""Try a module on a few batches before training it, and say what is wrong."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import torch
import torch.nn.functional as F
from torch import nn

from mnist_app.custom.checkup import failures, pitfalls, shapes
from mnist_app.custom.checkup.watch import Trial, Watcher
from mnist_app.data import mnist
from mnist_app.runs.blueprint import Blueprint, Place
from mnist_app.runs.classifier import Wiring

INPUT_SHAPES = [(1, 28, 28), (784,), (28, 28)]
BATCH = 11  # a size that nobody hard-codes, and that divides no usual layer size


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning", "note"]
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass(frozen=True)
class Checkup:
    findings: list[Finding]
    wiring: Wiring = field(default_factory=Wiring)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]


def check(blueprint: Blueprint, classes: int = 10) -> Checkup:
    watcher = Watcher(blueprint, classes)
    torch.manual_seed(0)
    try:
        constructor = blueprint.constructor()
        kind = constructor.func
        if isinstance(kind, type) and (mistake := failures.explain_class(watcher, kind)):
            return _failed(mistake)
        with watcher.noting_weights():
            module = constructor()
        module.train()
    except Exception as error:
        return _failed(failures.explain_error(watcher, error))

    images, labels = (tensor[:512] for tensor in mnist.load("train"))
    images = mnist.to_unit(images)
    attempts = []
    for input_shape in INPUT_SHAPES:
        attempts.append(watcher.attempt(module, input_shape, images[:BATCH]))
        if attempts[-1].worked:
            return _examine(watcher, module, attempts[-1], images, labels)

    # No shape worked. The one that got furthest is the one that the learner had in mind.
    closest = max(attempts, key=_progress)
    for size in _sizes_in(blueprint):
        with torch.no_grad():
            if watcher.attempt(module.eval(), closest.input_shape, images[:size]).worked:
                if watcher.attempt(module, closest.input_shape, images[:BATCH]).worked:
                    break  # the size is not to blame; training mode is
                return _failed(shapes.explain_batch_size(watcher, closest, size))
    return _failed(shapes.explain_trial(watcher, closest))


def _examine(
    watcher: Watcher, module: nn.Module, trial: Trial, images: torch.Tensor, labels: torch.Tensor
) -> Checkup:
    """Look closer at a module that gave (N, 10) once."""
    warnings = [*pitfalls.unregistered_layers(watcher, module, trial)]
    if not any(weight.requires_grad for weight in module.parameters()):
        return _failed((watcher.line_of("class"), NO_PARAMETERS), warnings)
    if not trial.output.isfinite().all():
        return _failed((trial.calls[-1].place, NOT_FINITE))
    if not trial.output.requires_grad:
        return _failed((trial.calls[-1].place, NO_GRADIENT))
    try:
        F.cross_entropy(trial.output, labels[:BATCH] % watcher.classes).backward()
    except RuntimeError as error:
        problem = IN_PLACE if "inplace" in str(error) else f"The backward pass failed: {error}"
        return _failed((watcher.line_of("def forward"), problem.split("\n")[0]))

    module.eval()
    with torch.no_grad():
        batch, alone = (watcher.attempt(module, trial.input_shape, images[n:3]) for n in (0, 2))
    for attempt in (batch, alone):
        if not attempt.worked:
            return _failed(shapes.explain_trial(watcher, attempt))

    warnings += pitfalls.idle_weights(watcher, module)
    warnings += pitfalls.squashed_output(trial)
    warnings += pitfalls.stacked_linears(trial)
    warnings += pitfalls.evaluation_slips(batch, alone)
    if not warnings:  # several of those mistakes would set this one off too
        warnings += pitfalls.mixed_images(watcher, batch, alone)
    return Checkup(_warnings(warnings), Wiring(trial.input_shape))


NO_PARAMETERS = (
    "The module has no parameters to train. Make its layers in `__init__` and assign each to "
    "`self`, as in `self.fc1 = nn.Linear(784, 10)`; a list of layers needs `nn.ModuleList`."
)
NOT_FINITE = (
    "The output holds NaN or infinity. Look for a `log`, `sqrt` or division that can meet 0."
)
NO_GRADIENT = (
    "No gradient can flow back from the output, so nothing can learn. "
    "Remove any `detach`, `.data`, `argmax` or `torch.no_grad` from `forward`."
)
IN_PLACE = (
    "A tensor that the backward pass needs is changed in place. "
    "Write `x = x + y` instead of `x += y`, and drop `inplace=True`."
)


def _progress(trial: Trial) -> tuple[int, bool]:
    """Layers passed; in a tie, a linear layer that was given flat input is the fairer test."""
    failed = trial.failed
    unflattened = failed is not None and failed.name == "linear" and failed.tensors[0].dim() > 2
    return sum(bool(call.weights) for call in trial.calls), not unflattened


def _sizes_in(blueprint: Blueprint) -> list[int]:
    """Numbers in the source that could be a hard-coded batch size."""
    text = " ".join([*blueprint.files.values(), *blueprint.arguments.values()])
    return sorted({int(n) for n in re.findall(r"\b\d{1,3}\b", text) if 0 < int(n) <= 512})[:24]


def _failed(error: failures.Explanation, warnings: Iterable[failures.Explanation] = ()) -> Checkup:
    return Checkup([Finding("error", *error), *_warnings(warnings)])


def _warnings(explanations: Iterable[failures.Explanation]) -> list[Finding]:
    return [Finding("warning", *explanation) for explanation in dict.fromkeys(explanations)]
