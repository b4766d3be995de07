"""The notebook of a shared run: its module to edit and train, and the package that it needs."""

import inspect
import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from mnist_app.data.classes import DIGITS
from mnist_app.data.dataset import BUILT_IN, BUILT_IN_SIZES, Dataset
from mnist_app.datafiles import sources
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.runs.record import Run
from mnist_app.sharing import package, pytorch, source
from mnist_app.sharing.plan import Plan
from mnist_app.sharing.texts import render
from mnist_app.training.defaults import default_recipe

NOTEBOOK = "notebook.ipynb"
COLAB = "https://colab.research.google.com/#fileId="
CELL = re.compile(r"^# %% (\w+)\n", re.MULTILINE)


@dataclass(frozen=True)
class Ways:
    """How a reader gets at the notebook, and the notebook at the package."""

    colab: str | None = None
    install: str = f"./{package.WHEEL}"
    notebook: str = NOTEBOOK
    package: str = package.WHEEL


def ways(plan: Plan | None) -> Ways:
    """Colab and pip can fetch only what is public. Anything else is downloaded by hand."""
    if not plan or plan.visibility != "public":
        return Ways()
    return Ways(
        colab=f"{COLAB}{plan.address}/blob/main/{NOTEBOOK}",
        install=f"{plan.address}/resolve/main/{package.WHEEL}",
    )


def files(run_folder: Path, plan: Plan | None) -> dict[str, bytes]:
    return {NOTEBOOK: notebook(run_folder, plan), package.WHEEL: package.wheel()}


def notebook(run_folder: Path, plan: Plan | None = None) -> bytes:
    run = store.read(run_folder)
    blueprint, dataset, notes = _task(run, store.blueprint_of(run_folder))
    recipe, differences = _recipe(run, dataset)
    values = pytorch.training(blueprint, dataset, recipe, run.wiring)
    call = _call(blueprint)
    has_arguments = not call.endswith("()")
    values |= {
        "net": "network" if blueprint.class_name == "model" else "model",
        "call": call,
        "arguments": has_arguments,
        "constructor": "new_model()" if has_arguments else call,
        "data": dataset.built_in,
        "are_digits": dataset.classes == DIGITS,
        "notes": notes + differences,
        "packages": sorted(source.packages(blueprint.files) - {"torch", "torchvision"}),
        "ways": ways(plan),
    }
    _, *parts = CELL.split(render("notebook", run_folder, **values).decode())
    cells: list[tuple[str, str]] = []
    for kind, text in zip(parts[::2], parts[1::2], strict=True):
        if kind == "module":
            cells += [("code", code) for code in _module(blueprint)]
        else:
            cells.append((kind, text))
    return _as_json(cells)


def _task(run: Run, blueprint: Blueprint) -> tuple[Blueprint, Dataset, list[str]]:
    """What the notebook trains, and on what. It never has the owner's own examples."""
    built_in = [name for name in run.data if name in BUILT_IN]
    if built_in and set(run.classes) == set((dataset := sources.load(built_in)).classes):
        note = "The shared run also learnt from its owner's examples, which are not here."
        return blueprint, dataset, [note] if store.has_own_data(run) else []

    for_digits = blueprint.for_classes(len(DIGITS), len(run.classes))
    outputs = len(run.classes) if for_digits == blueprint else len(DIGITS)
    note = "The shared run's own data is not here. This learns MNIST"
    if outputs < len(DIGITS):
        note += f", up to the digit {outputs - 1}, as the module has {outputs} outputs"
    return for_digits, Dataset(tuple(map(str, range(outputs)))), [note + "."]


def _recipe(run: Run, dataset: Dataset) -> tuple[Recipe, list[str]]:
    """The run's own, if that trains new weights on this data."""
    recipe, notes = run.recipe, []
    if run.watched and run.watched.recipe.optimizer in SETTINGS["optimizer"].choices:
        # Its schedule is not known, and the layers that it froze had probably learnt before.
        recipe = run.watched.recipe.model_copy(update={"schedule": "constant", "freeze": ()})
    if not recipe or run.parent or dataset.classes != run.classes:
        recipe = default_recipe(run.origin.get("like") or run.origin.get("model", ""))
        notes.append("It starts from new weights, with mnist-app's usual recipe.")
    if recipe.styles:
        notes.append("It lacks the app's generated handwriting, so may read yours less well.")
    size = min(recipe.train_size, len(dataset.built_in) * BUILT_IN_SIZES["train"])
    return recipe.model_copy(update={"train_size": size}), notes


def _call(blueprint: Blueprint) -> str:
    """Without the class's own defaults: a change to one of those would not count otherwise."""
    constructor = blueprint.constructor()
    parameters = inspect.signature(constructor.func).parameters
    defaults = {(name, repr(parameter.default)) for name, parameter in parameters.items()}
    objects = {name: f"objects[{name!r}]" for name in constructor.keywords}
    given = [pair for pair in (objects | blueprint.arguments).items() if pair not in defaults]
    return f"{blueprint.class_name}({', '.join(f'{name}={text}' for name, text in given)})"


def _module(blueprint: Blueprint) -> list[str]:
    """The main file is a cell. The files that it imports are cells that write them."""
    texts = {path: source.for_cpu(text) for path, text in blueprint.files.items()}
    if "." in blueprint.main:  # its relative imports work only from its own package
        main = f"from {blueprint.main} import *"
    else:
        main = texts.pop(pytorch.main_path(blueprint))
    if not texts:
        return [main]

    paths = [PurePosixPath(path) for path in texts]
    folders = sorted({str(path.parent) for path in paths} - {"."})
    names = sorted({path.parts[0].removesuffix(".py") for path in paths})
    start = [
        "import os" * bool(folders),
        "import sys\n",
        *(f"os.makedirs({folder!r}, exist_ok=True)" for folder in folders),
        "# Python imports a file only once. Make it forget these, so that your changes count.",
        "for name in list(sys.modules):",
        f"    if name.partition('.')[0] in {names!r}:",
        "        del sys.modules[name]",
    ]
    written = [f"%%writefile {path}\n{text.strip() or '# Empty'}" for path, text in texts.items()]
    return ["\n".join(start), *written, main]


def _as_json(cells: list[tuple[str, str]]) -> bytes:
    def cell(number: int, kind: str, text: str) -> dict[str, Any]:
        lines = text.strip().splitlines(keepends=True)
        unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
        return {"cell_type": kind, "id": f"cell-{number}", "metadata": {}, "source": lines, **unrun}

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = {
        "cells": [cell(number, *each) for number, each in enumerate(cells, 1)],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(content, indent=1, ensure_ascii=False).encode()
