"""From what a person typed, in the page or on the command line, to requests for training."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.importer import literal
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.runs.shelf import Shelf
from mnist_app.source import builder, modules
from mnist_app.source.catalog import Model
from mnist_app.training.request import TrainRequest, from_run, from_scratch

BUILDER = "builder"
MAX_SERIES = 64
THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")  # 10,000
DECIMAL_COMMA = re.compile(r"-?\d*,\d+(e-?\d+)?")  # 0,05
SPLIT_DECIMAL = re.compile(r"(?<![\d.])0,0\d|(?<![\d.])0,\d+(,? |;)")  # in a list: 0,05 or 0,1, 0,2


@dataclass(frozen=True)
class Setup:
    """Whatever is left out has its default."""

    model: str = ""
    data: tuple[str, ...] = ()
    parent: str = ""  # the run to start from, in place of a model
    values: Mapping[str, str] = field(default_factory=dict)  # `lr`, `arg.NAME`, `build.NAME`...
    vary: Mapping[str, str] = field(default_factory=dict)  # the same keys, each with a list
    device: str = "auto"

    def group(self, prefix: str) -> dict[str, str]:
        return {k.removeprefix(prefix): v for k, v in self.values.items() if k.startswith(prefix)}


class Source(Protocol):
    """Where a model comes from."""

    def defaults(self) -> dict[str, str]: ...
    def blueprint(self, typed: Mapping[str, object] | None = None) -> Blueprint: ...


class Library:
    """What the names in a set-up stand for. On the command line, that can be any file."""

    def __init__(self, shelf: Shelf):
        self.shelf = shelf

    def model(self, name: str) -> Source:
        return modules.listed().get(name) or Model.named(name)

    def dataset(self, names: Sequence[str], parent: Path | None) -> Dataset:
        return sources.load(names, store.dataset_of(parent) if parent else None)


def make_requests(setup: Setup, library: Library) -> dict[str, TrainRequest]:
    """One request for each combination of the varied values, under a label such as `lr 0.1`."""
    lists = {key: split_values(key, text) for key, text in setup.vary.items()}
    if (count := math.prod(map(len, lists.values()))) > MAX_SERIES:
        raise UserError(f"That would be {count:,} runs, and the limit is {MAX_SERIES}.")
    parent = library.shelf.find(setup.parent) if setup.parent else None
    dataset = library.dataset(setup.data or (() if parent else ("mnist",)), parent)

    def request(one: Setup) -> TrainRequest:
        settings = {name: text for name, text in one.values.items() if name in SETTINGS}
        settings = {k: _number(v, Recipe.model_fields[k].annotation) for k, v in settings.items()}
        arguments, origin = one.group("arg."), {"model": Path(one.model).name}
        if parent and arguments:
            raise UserError(f"The model is {parent.name}'s, so {min(arguments)} cannot change.")
        if parent:
            return from_run(parent, dataset, settings)
        if one.model == BUILDER:
            design = builder.Design(**one.group("build."))
            design = replace(design, dropout=_number(design.dropout, float))
            origin |= {f"build.{name}": text for name, text in vars(design).items()}
            return from_scratch(design.blueprint(len(dataset.classes)), dataset, settings, origin)
        model = library.model(one.model)
        usual = model.defaults() if "," in "".join(map(str, arguments.values())) else {}
        kinds = {name: type(literal(text or "None")) for name, text in usual.items()}
        arguments = {name: _number(text, kinds.get(name)) for name, text in arguments.items()}
        blueprint = model.blueprint(arguments)
        if one.model.startswith(modules.MODULE):  # an edit of MyModule keeps MyModule's recipe
            origin["like"] = blueprint.class_name
        return from_scratch(blueprint, dataset, settings, origin)

    requests = {}
    for combination in itertools.product(*lists.values()):
        varied = dict(zip(lists, combination, strict=True))
        label = ", ".join(f"{key.rpartition('.')[2]} {text}" for key, text in varied.items())
        made = request(replace(setup, values={**setup.values, **varied}))
        requests[label] = replace(made, device=setup.device)
    return requests


def split_values(key: str, text: str) -> list[str]:
    """Split `0.1, 0.01` or `[64, 32], [128]` at the commas that are outside brackets."""
    if SPLIT_DECIMAL.search(text):
        raise UserError("Commas go between the values, so write each with a point: 0.05, 0.1.")
    values, depth = [""], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and not depth:
            values.append("")
        else:
            values[-1] += letter
    values = list(dict.fromkeys(filter(None, map(str.strip, values))))
    if not values:
        raise UserError(f"Give some values for {key.rpartition('.')[2]}, with commas between them.")
    return values


def _number(text: str, kind: object) -> str:
    """`0,05` is 0.05 and `10,000` is 10000, where an `int` or a `float` is wanted.

    A rate of `1,000` could be either, so it is left to be refused.
    """
    if not isinstance(text, str) or kind not in (int, float):
        return text
    if THOUSANDS.fullmatch(text):
        return text.replace(",", "") if kind is int else text
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text
