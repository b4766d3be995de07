"""What jobs do. These run in a child process, and are the first to execute a learner's code.

Each imports its heavy libraries itself, since the server imports this file too.
"""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from mnist_app.custom.checkup import examine
from mnist_app.errors import UserError
from mnist_app.jobs.process import Tell
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.store import Shelf


class Layer(NamedTuple):
    depth: int
    name: str
    output_shape: list[int]
    parameters: int


@dataclass(frozen=True)
class Description:
    checkup: examine.Checkup
    layers: list[Layer]


def check(tell: Tell, blueprint: Blueprint, most_parameters: int) -> examine.Checkup:
    torch.set_num_threads(1)
    parameters = 0
    # "meta" tensors have shapes but no memory. If building fails, the check-up will say why.
    with contextlib.suppress(Exception):
        constructor = blueprint.constructor()
        with torch.device("meta"):
            parameters = sum(weight.numel() for weight in constructor().parameters())
    if parameters > most_parameters:
        raise UserError(
            f"The model has {parameters:,} parameters, and the limit is {most_parameters:,}."
        )
    return examine.check(blueprint)


def describe(tell: Tell, blueprint: Blueprint, most_parameters: int) -> Description:
    """The check-up, and the layer table if it passes. The table's first row is the whole model."""
    import torchinfo

    result = check(tell, blueprint, most_parameters)
    if result.errors:
        return Description(result, [])
    summary = torchinfo.summary(
        blueprint.build(), (1, *result.wiring.shape), device="cpu", verbose=0
    )
    layers = [
        Layer(
            info.depth,
            f"{info.var_name} ({info.class_name})" if info.depth else info.class_name,
            info.output_size[1:],
            0 if info.is_recursive else info.num_params,
        )
        for info in summary.summary_list
    ]
    return Description(result, layers)


def train(
    tell: Tell, blueprint: Blueprint, recipe: Recipe, shelf: Shelf, name: str, most_parameters: int
) -> str:
    """Check, train and save. Reports the Checkup, then Progress. Returns the run's name."""
    from mnist_app.training import session

    result = check(tell, blueprint, most_parameters)
    tell(result)
    for finding in result.errors:
        raise UserError(str(finding))
    try:
        run, module = session.train(blueprint, result.wiring.shape, recipe, carry_on=tell)
    except UserError:
        raise
    except Exception as error:
        raise UserError(str(examine.explain(blueprint, error))) from error
    return shelf.save(name, run, blueprint, module)


def export(
    tell: Tell, run_folder: Path, destination: Path, kind: str, with_drawings: bool
) -> list[str]:
    from mnist_app.sharing import exports

    return exports.export(run_folder, destination, kind, with_drawings)
