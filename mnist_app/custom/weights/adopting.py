"""From a model's source and a weights file to a module that is ready to be scored."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from mnist_app.custom import scaling
from mnist_app.custom.checkup import connect, examine
from mnist_app.custom.checkup.findings import Mistake
from mnist_app.custom.source.catalog import Model
from mnist_app.custom.weights import files
from mnist_app.custom.weights.matching import Match, best_match, listed
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring

SIZE_NAME = re.compile(r"hid|size|dim|width|units|channels|features|neurons|filters", re.IGNORECASE)
UNKNOWN_SIZE = "23"  # until the weights tell; no real layer has it


@dataclass(frozen=True)
class Import:
    model: Model
    typed: Mapping[str, str]  # constructor arguments
    weights: Path
    dataset: Dataset
    scaling: scaling.Scaling | None = None  # None to find it


@dataclass(frozen=True)
class Loaded:
    blueprint: Blueprint
    module: nn.Module
    wiring: Wiring
    notes: list[str]
    warnings: list[str]


def load(request: Import, most_parameters: int) -> Loaded:
    """This runs the learner's source, so call it in a job."""
    classes = len(request.dataset.classes)
    blueprint = _first_guess(request).for_classes(classes)
    own_names = re.findall(r"^\s*(?:class|def) (\w+)", "\n".join(blueprint.files.values()), re.M)
    states = files.read(request.weights, own_names)
    try:
        examine.build(blueprint, classes, most_parameters)
        sized = _sized(blueprint, states, request.typed)
        subject = examine.build(sized, classes, most_parameters)
        subject.module.eval()
        wiring = connect.for_drawing(subject, connect.first_success(subject))
    except Mistake as mistake:
        raise UserError(str(mistake)) from None
    known = {name: text for name, text in sized.arguments.items() if text != UNKNOWN_SIZE}
    request.model.blueprint({**known, **request.typed})  # names any that is still unknown

    match = best_match(subject.module, states)
    if problem := match.problem():
        flags = ", ".join(f"--arg {name}={text}" for name, text in sized.arguments.items())
        advice = f" If it was trained with other arguments, change {flags}." if flags else ""
        title = f"{request.weights.name} does not fit {request.model.class_name}."
        raise UserError(f"{title} {problem}{advice}")
    subject.module.load_state_dict(match.found, strict=False)

    checkup = examine.check(sized, classes)
    validation = request.dataset.validation or request.dataset.train
    wiring = scaling.best_wiring(subject.module, wiring, validation, request.scaling)
    changed = [f"{k}={v}" for k, v in sized.arguments.items() if v != blueprint.arguments[k]]
    notes = [message for _, message in connect.notes(subject, wiring)]
    notes += [f"Its weights' shapes gave {', '.join(changed)}."] if changed else []
    warnings = [str(finding) for finding in checkup.findings if finding.level == "warning"]
    warnings += [f"The model has no place for {listed(match.unused)}."] if match.unused else []
    return Loaded(sized, subject.module, wiring, notes, warnings)


def _first_guess(request: Import) -> Blueprint:
    unset = [name for name, text in request.model.defaults().items() if not text]
    sizes = {name: UNKNOWN_SIZE for name in unset if SIZE_NAME.search(name)}
    return request.model.blueprint({**sizes, **request.typed})


def _sized(blueprint: Blueprint, states: list[files.State], typed: Mapping[str, str]) -> Blueprint:
    """Change one number at a time among the arguments, while that makes more shapes agree."""
    match = best_match(blueprint.build(), states)
    for arguments in _changes(blueprint.arguments, match, typed):
        other = replace(blueprint, arguments=arguments)
        with contextlib.suppress(Exception):  # the model may not take that value at all
            if len(best_match(other.build(), states).wrong_sizes) < len(match.wrong_sizes):
                return _sized(other, states, typed)
    return blueprint


def _changes(
    arguments: dict[str, str], match: Match, typed: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    """If a layer is half as wide in the file, try each whole number at half its value."""
    for ours, saved in dict.fromkeys(match.wrong_sizes):
        for name, text in arguments.items():
            for number in () if name in typed else re.finditer(r"(?<![\w.])\d+(?![\w.])", text):
                value, rest = divmod(int(number[0]) * saved, ours)
                if not rest and ours % max(1, int(number[0])) == 0:
                    yield arguments | {name: f"{text[: number.start()]}{value}{text[number.end() :]}"}
