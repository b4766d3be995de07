"""From what a person has typed in the form, or a link holds, to requests for training.

A set-up is a dictionary of texts: `model`, `data`, `from`, `name`, `vary`, `values`, any of the
recipe's settings, `arg.NAME` and `build.NAME`. Whatever is left out has its default.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mnist_app.custom import builder
from mnist_app.custom.data import sources
from mnist_app.custom.source import arguments
from mnist_app.data.dataset import BUILT_IN, Dataset, combine
from mnist_app.data.examples import NONE, Examples
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.recipe import SETTINGS
from mnist_app.training.request import TrainRequest, from_run, from_scratch, values_to_try
from mnist_app.ui.routes import Call

BUILDER = "builder"
RUN = "run:"  # as a model, the module that a run holds; as data, the examples that it holds
KEY = f"^(model|data|from|vary|values|{'|'.join(SETTINGS)}|(arg|build)[.].+)$"  # in a link
MAX_FIELDS, MAX_TEXT_LENGTH = 100, 400


@dataclass(frozen=True)
class Setup:
    call: Call
    typed: Mapping[str, str]

    @classmethod
    def sent_with(cls, call: Call) -> "Setup":
        typed = call.json.get("setup", {})
        is_text = isinstance(typed, dict) and all(isinstance(text, str) for text in typed.values())
        if not is_text or len(typed) > MAX_FIELDS:
            raise UserError(f"A set-up is up to {MAX_FIELDS} named texts.")
        return cls(call, {key: text[:MAX_TEXT_LENGTH] for key, text in typed.items()})

    def text(self, key: str) -> str:
        return self.typed.get(key, "").strip()

    def group(self, prefix: str) -> dict[str, str]:
        keys = (key for key in self.typed if key.startswith(prefix))
        return {key.removeprefix(prefix): self.text(key) for key in keys}

    @property
    def model(self) -> str:
        offer, name = self.call.site.offer, self.text("model")
        models = offer.models()
        if not name:
            return next(iter([*(RUN + run for run in offer.trainable), *models]))
        return name if name in models else offer.renamed.get(name, name)

    @property
    def data(self) -> str:
        return self.text("data") or ("" if self.text("from") else "mnist")

    def argument_defaults(self) -> dict[str, str]:
        if self.text("from") or self.model == BUILDER:
            return {}
        if self.model.startswith(RUN):
            return store.read(self._run(self.model)).arguments
        if self.model not in (models := self.call.site.offer.models()):
            raise UserError(f"There is no model {self.model[:60]!r} here. Choose one.")
        return models[self.model].defaults()

    def design(self) -> builder.Design:
        return builder.Design(
            **{k: v for k, v in self.group("build.").items() if k in builder.TITLES}
        )

    def dataset(self) -> Dataset:
        parent = self.call.shelf.find(self.text("from")) if self.text("from") else None
        if self.data.startswith(RUN):
            return store.dataset_of(self._run(self.data))
        names = filter(None, map(str.strip, self.data.split(",")))
        parts = tuple((name, self._examples(name)) for name in names)
        if not parts and not parent:
            raise UserError("Choose the data to train on.")
        return _combined(parts, parent and (parent, parent.stat().st_mtime_ns))

    def request(self) -> TrainRequest:
        dataset = self.dataset()
        settings = {name: self.text(name) for name in SETTINGS if self.text(name)}
        if self.text("from"):
            return from_run(self.call.shelf.find(self.text("from")), dataset, settings)
        origin = {"model": self.model}
        if self.model == BUILDER:
            origin |= {f"build.{name}": text for name, text in vars(self.design()).items()}
        return from_scratch(self._blueprint(len(dataset.classes)), dataset, settings, origin)

    def requests(self) -> dict[str, TrainRequest]:
        """One request, or one for each value of what is varied, by label."""
        key, titles = self.text("vary"), self.variables()
        if not key:
            return {"": self.request()}
        if key not in titles:
            raise UserError(f"This model has no {key[:60]!r} to vary. Choose something else.")
        return {
            f"{titles[key]} {value}": Setup(self.call, {**self.typed, key: value}).request()
            for value in values_to_try(titles[key].lower(), self.text("values"))
        }

    def variables(self) -> dict[str, str]:
        """What can be varied, and its title."""
        titles = {name: setting.title for name, setting in SETTINGS.items()}
        if self.model == BUILDER and not self.text("from"):
            titles |= {f"build.{name}": title for name, title in builder.TITLES.items()}
        return titles | {f"arg.{name}": name for name in self.argument_defaults()}

    def _blueprint(self, classes: int) -> Blueprint:
        if self.model == BUILDER:
            return self.design().blueprint(classes)
        defaults = self.argument_defaults()
        typed = {k: text for k, text in self.group("arg.").items() if text and k in defaults}
        if not self.model.startswith(RUN):
            return self.call.site.offer.models()[self.model].blueprint(typed)
        stored = store.blueprint_of(self._run(self.model))
        return replace(stored, arguments=arguments.fill_in(defaults, typed))

    def _run(self, name: str) -> Path:
        name = name.removeprefix(RUN)
        return self.call.site.offer.trainable.get(name) or self.call.shelf.find(name)

    def _examples(self, name: str) -> Examples:
        if name in BUILT_IN:
            return NONE
        if name in self.call.site.offer.data:
            return self.call.site.offer.data[name]
        if not name.startswith(sources.COLLECTION):
            raise UserError(f"There is no data named {name[:60]!r} here. Choose other data.")
        path = self.call.collections.path(name.removeprefix(sources.COLLECTION))
        return _collection(path, path.stat().st_mtime_ns, path.stat().st_size)


# The page asks for its state several times a second, and drawing or splitting examples is slow.
@functools.lru_cache(maxsize=64)
def _collection(path: Path, written: int, size: int) -> Examples:
    return sources.read(path)


@functools.lru_cache(maxsize=64)
def _combined(parts: tuple[tuple[str, Examples], ...], parent: tuple[Path, int] | None) -> Dataset:
    return combine(dict(parts), store.dataset_of(parent[0]) if parent else None)
