"""What jobs do. These run in a child process, and are the first to execute a learner's code.

Each imports its heavy libraries itself, since the server imports this file too.
"""

import contextlib
import gc
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from mnist_app.checkup import examine
from mnist_app.checkup.diagram import diagram
from mnist_app.checkup.findings import Mistake
from mnist_app.errors import UserError
from mnist_app.hosting.child import Link
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier
from mnist_app.training import freezing

if TYPE_CHECKING:
    from mnist_app.adopting.adopting import Import
    from mnist_app.runs.shelf import Shelf
    from mnist_app.sharing.plan import Plan
    from mnist_app.training.request import TrainRequest

SLOWEST_MACHINE = 1e9  # operations a processor second
MAX_DEPTH = 20  # of modules within modules, in torchinfo's table


@dataclass(frozen=True)
class Description:
    checkup: examine.Checkup
    operations: int = 0  # for one image
    diagram: dict[str, Any] | None = None  # None if the module cannot be built
    printed: str = ""  # by `print(model)`
    summary: str = ""  # torchinfo's table
    layers: tuple[str, ...] = ()  # those that can be frozen


def check(link: Link, blueprint: Blueprint, classes: int, max_parameters: int) -> examine.Checkup:
    torch.set_num_threads(1)
    return examine.check(blueprint, classes, max_parameters)


def describe(
    link: Link,
    blueprint: Blueprint,
    classes: int,
    max_parameters: int,
    frozen: tuple[str, ...] = (),
) -> Description:
    checkup = check(link, blueprint, classes, max_parameters)
    try:
        module = examine.build(blueprint, classes, max_parameters).module
    except Mistake:
        return Description(checkup)
    layers = tuple(freezing.layer_names(module))
    with contextlib.suppress(UserError):  # a training says so, and the form needs the right names
        freezing.freeze(module, frozen)
    drawn = diagram(module, checkup.wiring, classes)
    if checkup.errors:
        return Description(checkup, diagram=drawn, printed=str(module), layers=layers)
    operations = _operations(module, checkup)
    return Description(checkup, operations, drawn, str(module), _summary(module, checkup), layers)


def train(
    link: Link, request: "TrainRequest", shelf: "Shelf", name: str, max_parameters: int
) -> str:
    """Check, train and save. Reports the Checkup, then Progress. Returns the run's name."""
    from mnist_app.training import scoring, session

    blueprint = request.blueprint
    checkup = check(link, blueprint, len(request.dataset.classes), max_parameters)
    link.tell(checkup)
    for finding in checkup.errors:
        raise UserError(str(finding))
    largest_batch = max(request.recipe.batch_size, scoring.BATCH_SIZE)
    link.patience += _operations(blueprint.build(), checkup) * largest_batch / SLOWEST_MACHINE
    notes = [str(finding) for finding in checkup.findings]
    try:
        return session.train(request, checkup.wiring, shelf, name, link.tell, notes)
    except UserError:
        raise
    except Exception as error:
        raise UserError(str(examine.explain(blueprint, error))) from error


def import_weights(
    link: Link, request: "Import", shelf: "Shelf", name: str, max_parameters: int
) -> str:
    """Returns the run's name."""
    from mnist_app.adopting import adopting

    return adopting.adopt(request, shelf, name, max_parameters)


def salvage(link: Link, shelf: "Shelf", run_id: str, ending: str) -> None:
    from mnist_app.training import session

    session.salvage(shelf, run_id, ending)


def export(
    link: Link,
    run_folder: Path,
    destination: Path,
    kind: str,
    with_drawings: bool,
    plan: "Plan | None" = None,
) -> list[str]:
    from mnist_app.sharing import exports

    gc.set_threshold(100_000)  # tracing makes millions of objects, and little garbage
    return exports.export(run_folder, destination, kind, with_drawings, plan)


def report(link: Link, run_folders: list[Path], destination: Path) -> list[str]:
    from mnist_app.figures.report import write

    return write(run_folders, destination)


def _operations(module: nn.Module, checkup: examine.Checkup) -> int:
    from mnist_app.training import tuning

    model = Classifier(module, checkup.wiring).eval()
    return tuning.operations(model, torch.zeros(2, 1, 28, 28))


def _summary(module: nn.Module, checkup: examine.Checkup) -> str:
    import torchinfo

    shape = (2, *checkup.wiring.shape)
    try:
        return str(torchinfo.summary(module, shape, depth=MAX_DEPTH, device="cpu", verbose=0))
    except Exception:  # the module passed its check-up, so the fault is not the learner's
        return "torchinfo cannot make a table of this module, though the module itself works."
