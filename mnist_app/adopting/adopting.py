"""From a model's source and a weights file to a run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from mnist_app.adopting import arguments, loading, scaling
from mnist_app.adopting.matching import best_match, listed
from mnist_app.adopting.scaling import Scaling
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
    dataset, classes = request.dataset, len(request.dataset.classes)
    guess = request.model.blueprint({**_stand_ins(request), **request.typed}).for_classes(classes)
    own_names = re.findall(r"^\s*(?:class|def) (\w+)", "\n".join(guess.files.values()), re.M)
    states = loading.read(request.weights, own_names)
    try:
        examine.build(guess, classes, max_parameters)
        blueprint = _sized(request, guess, states)
        subject = replace(examine.build(blueprint, classes, max_parameters), trained=True)
    except Mistake as mistake:
        raise UserError(str(mistake)) from None
    wiring = scaling.connected(subject)

    match = best_match(subject.module, states)
    if problem := match.problem():
        flags = ", ".join(f"--arg {key}={text}" for key, text in blueprint.arguments.items())
        advice = f" If it was trained with other arguments, change {flags}." if flags else ""
        title = f"{request.weights.name} does not fit {request.model.class_name}."
        raise UserError(f"{title} {problem}{advice}")
    subject.module.load_state_dict(match.found, strict=False)

    dataset.fetch()
    data = dataset.validation or dataset.train
    wiring = scaling.best_wiring(subject.module, wiring, data, request.scaling)
    notes = [*dataset.notes, *(note.message for note in connect.notes(subject, wiring))]
    if sized := [f"{k}={v}" for k, v in blueprint.arguments.items() if v != guess.arguments[k]]:
        notes.append(f"The weights' shapes gave {', '.join(sized)}.")
    if match.unused:
        notes.append(f"The model has no place for {listed(match.unused)}.")
    as_stored = replace(blueprint, script="")
    findings = examine.check(as_stored, classes).findings
    notes += [str(finding) for finding in findings if finding.level == "warning"]
    sample = data[:IMAGES_TRIED]
    logits = scoring.logits_of(Classifier(subject.module, wiring), sample.images)
    if scaling.is_like_guessing(scaling.share_right(logits, sample), classes):
        notes.append(GUESSING)
    record = {"imported": request.weights.name, "notes": notes}
    return session.adopt(blueprint, subject.module, wiring, dataset, shelf, name, **record)


def _sized(request: Import, guess: Blueprint, states: list[loading.State]) -> Blueprint:
    def wrong_sizes(module: nn.Module) -> Sequence[tuple[float, float]]:
        return best_match(module, states).wrong_sizes

    blueprint = arguments.fitted(guess, wrong_sizes, request.typed)
    known = dict(blueprint.arguments.items() - _stand_ins(request).items())
    request.model.blueprint({**known, **request.typed})  # which names any that is still unknown
    return blueprint


def _stand_ins(request: Import) -> dict[str, str]:
    unset = [name for name, text in request.model.defaults().items() if not text]
    return arguments.stand_ins([name for name in unset if SIZE_NAME.search(name)])
