"""What a page may reach. Every name that comes from a browser is looked up here.

That is the runs and collections on its own shelf, and what the server was started with. It can
name no file.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mnist_app.data.dataset import BUILT_IN, Dataset, combine
from mnist_app.data.examples import NONE, Examples
from mnist_app.datafiles import sources
from mnist_app.datafiles.collections import Collections
from mnist_app.errors import UserError
from mnist_app.models import MODELS
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.shelf import Shelf
from mnist_app.source import arguments, modules
from mnist_app.source.catalog import Model, models_in
from mnist_app.source.setup import Library, Source

RUN = "run:"  # as a model, the module that a run holds; as data, the examples that it holds
Parts = tuple[tuple[str, Examples], ...]


@dataclass(frozen=True)
class RunsModule:
    """A run's source, without its weights or its examples."""

    stored: Blueprint

    def defaults(self) -> dict[str, str]:
        return self.stored.arguments

    def blueprint(self, typed: Mapping[str, object] | None = None) -> Blueprint:
        return replace(self.stored, arguments=arguments.fill_in(self.defaults(), typed or {}))


class Offered:
    """The models and data that the server was started with."""

    def __init__(
        self, files: Sequence[Path] = (), data: Sequence[Path] = (), trainable: Sequence[str] = ()
    ):
        for path in files:
            if not path.is_file():
                raise UserError(f"{path} is not a file.")
        self.files = sources.titled(files)
        # A set-up lists its data with commas between.
        self.data = {
            title.replace(",", " "): sources.read(path)
            for title, path in sources.titled(data).items()
        }
        self.trainable = {
            RUN + name: RunsModule(store.blueprint_of(Shelf().find(name))) for name in trainable
        }
        self.found: dict[str, dict[str, Model]] = {title: {} for title in self.files}
        self.renamed: dict[str, str] = {}

    def models(self) -> dict[str, Source]:
        """The learner's models as their files are now, and then the built-in ones."""
        for title, path in self.files.items():
            before = self.found[title]
            try:
                now = {f"{title}:{model.class_name}": model for model in models_in(path)}
            except UserError:  # mid-edit: stay listed, so that choosing it shows what is wrong
                now = before or {f"{title}:…": Model(path, "…")}
            gone, new = before.keys() - now.keys(), now.keys() - before.keys()
            if len(gone) == len(new) == 1:
                self._note_renaming(*gone, *new)
            self.found[title] = now
        theirs = {name: model for found in self.found.values() for name, model in found.items()}
        return {**self.trainable, **theirs, **{name: Model.named(name) for name in MODELS}}

    def first(self) -> str:
        """The model that Train opens on."""
        return next((name for name in self.models() if name not in MODELS), "MyModule")

    def _note_renaming(self, old: str, new: str) -> None:
        earlier = {name: new if now == old else now for name, now in self.renamed.items()}
        self.renamed = earlier | {old: new}


class Access(Library):
    def __init__(self, shelf: Shelf, collections: Collections, offered: Offered, is_local: bool):
        self.shelf, self.collections, self.offered = shelf, collections, offered
        self.is_local = is_local  # then the shelf is the owner's, and so are the modules

    def models(self) -> dict[str, Source]:
        return {**(modules.listed() if self.is_local else {}), **self.offered.models()}

    def model(self, name: str) -> Source:
        if name in (models := self.models()):
            return models[name]
        if name.startswith(RUN):
            return RunsModule(store.blueprint_of(self.shelf.find(name.removeprefix(RUN))))
        raise UserError(f"There is no model {name[:60]!r} here. Choose one.")

    def dataset(self, names: Sequence[str], parent: Path | None) -> Dataset:
        if len(names) == 1 and names[0].startswith(RUN):
            folder = self.shelf.find(names[0].removeprefix(RUN))
            dataset = store.dataset_of(folder)
            if store.has_own_data(store.read(folder)) and not dataset.own.labels:
                raise UserError(f"{folder.name} came without its examples. Choose other data.")
            return dataset
        parts = tuple((name, self._examples(name)) for name in names)
        run = store.read(parent) if parent else None
        is_own = parent and parent.parent == self.shelf.home  # others corrected a shared run
        corrections = sources.corrections_among(
            run.data if run and is_own else (), self.collections
        )
        return _combined(parts, parent, run and run.id, tuple(corrections.items()))

    def _examples(self, name: str) -> Examples:
        if name in BUILT_IN:
            return NONE
        if name in self.offered.data:
            return self.offered.data[name]
        if not name.startswith(sources.COLLECTION):
            raise UserError(f"There is no data named {name[:60]!r} here. Choose other data.")
        return sources.collection(name, self.collections)


# The page asks at every change of its form, and splitting examples is slow.
@functools.lru_cache(maxsize=64)
def _combined(parts: Parts, parent: Path | None, id: object, corrections: Parts) -> Dataset:
    return combine(dict(parts), store.dataset_of(parent) if parent else None, dict(corrections))
