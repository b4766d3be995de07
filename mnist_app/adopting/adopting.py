"""From a model's source and a weights file to a run."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mnist_app.adopting import loading
from mnist_app.adopting.matching import Match, best_match, listed
from mnist_app.adopting.scaling import Scaling, best_wiring, is_like_guessing
from mnist_app.checkup import connect, examine
from mnist_app.checkup.findings import Mistake
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.shelf import Shelf
from mnist_app.source.catalog import Model
from mnist_app.training import scoring, session

SIZE_NAME = re.compile(r"hid|size|dim|width|units|channels|features|neurons|filters", re.IGNORECASE)
UNKNOWN_SIZE = "23"  # until the weights tell; no real layer has it
IMAGES_TRIED = 1000  # to tell whether it is guessing
GUESSING = (
    "This is hardly better than guessing. The weights may be untrained, or trained on other data "
    "(see --data), or on pixels scaled in another way (see --scaling)."
)


@dataclass(frozen=True)
class Import:
    model: Model
    typed: Mapping[str, str]  # constructor arguments
    weights: Path
    dataset: Dataset
    scaling: Scaling | None = None  # None to find it


def adopt(request: Import, shelf: Shelf, name: str, max_parameters: int) -> str:
    """Returns the run's name. This runs the learner's source, so call it in a job."""
    dataset, guess = request.dataset, _first_guess(request)
    own_names = re.findall(r"^\s*(?:class|def) (\w+)", "\n".join(guess.files.values()), re.M)
    states = loading.read(request.weights, own_names)
    try:
        examine.build(guess, len(dataset.classes), max_parameters)
        blueprint = _sized(guess, states, request.typed)
        _refuse_unknown_sizes(request, blueprint)
        subject = examine.build(blueprint, len(dataset.classes), max_parameters)
        subject = replace(subject, trained=True)
        subject.module.eval()
        wiring = connect.for_drawing(subject, connect.first_success(subject))
    except Mistake as mistake:
        raise UserError(str(mistake)) from None

    match = best_match(subject.module, states)
    if problem := match.problem():
        flags = ", ".join(f"--arg {key}={text}" for key, text in blueprint.arguments.items())
        advice = f" If it was trained with other arguments, change {flags}." if flags else ""
        title = f"{request.weights.name} does not fit {request.model.class_name}."
        raise UserError(f"{title} {problem}{advice}")
    subject.module.load_state_dict(match.found, strict=False)

    dataset.fetch()
    data = dataset.validation or dataset.train
    wiring = best_wiring(subject.module, wiring, data, request.scaling)
    notes = [*dataset.notes, *(note.message for note in connect.notes(subject, wiring))]
    if sized := [f"{k}={v}" for k, v in blueprint.arguments.items() if v != guess.arguments[k]]:
        notes.append(f"The weights' shapes gave {', '.join(sized)}.")
    if match.unused:
        notes.append(f"The model has no place for {listed(match.unused)}.")
    as_stored = replace(blueprint, script="")
    findings = examine.check(as_stored, len(dataset.classes)).findings
    notes += [str(finding) for finding in findings if finding.level == "warning"]
    sample = data[:IMAGES_TRIED]
    guesses = scoring.logits_of(Classifier(subject.module, wiring), sample.images).argmax(dim=1)
    if is_like_guessing((guesses == sample.labels).float().mean().item(), len(dataset.classes)):
        notes.append(GUESSING)
    record = {"imported": request.weights.name, "notes": notes}
    return session.adopt(blueprint, subject.module, wiring, dataset, shelf, name, **record)


def _refuse_unknown_sizes(request: Import, blueprint: Blueprint) -> None:
    known = {name: text for name, text in blueprint.arguments.items() if text != UNKNOWN_SIZE}
    request.model.blueprint({**known, **request.typed})


def _first_guess(request: Import) -> Blueprint:
    unset = [name for name, text in request.model.defaults().items() if not text]
    sizes = {name: UNKNOWN_SIZE for name in unset if SIZE_NAME.search(name)}
    return request.model.blueprint({**sizes, **request.typed}).for_classes(
        len(request.dataset.classes)
    )


def _sized(
    blueprint: Blueprint, states: list[loading.State], typed: Mapping[str, str]
) -> Blueprint:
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
                    yield arguments | {
                        name: f"{text[: number.start()]}{value}{text[number.end() :]}"
                    }
