"""From a model's name, `QuickNet` or `my_net.py:Net`, to its blueprint."""

import ast
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mnist_app.custom.source import arguments, classes
from mnist_app.custom.source.extract import Extract
from mnist_app.custom.source.script import SourceError, Statement, read_script, statement
from mnist_app.errors import UserError
from mnist_app.models import MODELS
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS, Blueprint, Place
from mnist_app.runs.importer import parse

LARGEST_SIZE = 4096  # of a built-in model's arguments


@dataclass(frozen=True)
class Model:
    """A class in a file. The file is read again each time, so the latest save is used."""

    path: Path
    class_name: str
    built_in: bool = False

    @classmethod
    def named(cls, name: str) -> "Model":
        if name in MODELS:
            return cls(Path(inspect.getfile(MODELS[name])), name, built_in=True)
        file, _, class_name = name.rpartition(":")
        if file.endswith((".py", ".ipynb")):
            return cls(Path(file).expanduser(), class_name)
        if not name.endswith((".py", ".ipynb")):
            raise UserError(
                f"There is no model {name!r}. Use file.py:Class, or {', '.join(MODELS)}."
            )
        found = models_in(Path(name).expanduser())
        if len(found) > 1:
            choices = " or ".join(f"{name}:{model.class_name}" for model in found)
            raise UserError(f"Name the class: {choices}.")
        return found[0]

    def defaults(self) -> dict[str, str]:
        """The arguments that a person can set, as Python literals; "" where there is no value."""
        return self._extract()[1]

    def blueprint(self, typed: Mapping[str, object] | None = None) -> Blueprint:
        extract, defaults = self._extract()
        for name, default in defaults.items():
            if not default and not (typed or {}).get(name):
                raise SourceError(
                    self._call_place(),
                    f"The argument {name} needs a value, and the file has no plain one for it. "
                    f"Write a number here, fill in its field, or pass `--arg {name}=...`.",
                )
        values = arguments.fill_in(defaults, typed or {})
        for name, text in values.items():
            if self.built_in and not (text.isdigit() and 1 <= int(text) <= LARGEST_SIZE):
                raise UserError(f"The argument {name} must be from 1 to {LARGEST_SIZE}.")
        files, places = extract.files()
        return Blueprint(self.class_name, extract.main, files, values, places)

    def _extract(self) -> tuple[Extract, dict[str, str]]:
        script = read_script(self.path, self.path.name)
        if self.class_name not in classes.classes_in(script):
            found = ", ".join(classes.model_names(script)) or "none"
            raise UserError(
                f"{self.path.name} has no class {self.class_name}. Its models: {found}."
            )
        call = classes.constructor(script, self.class_name)
        is_direct = call.called_at < len(script) and not script[call.called_at].reads_later
        built_at = call.called_at if is_direct else len(script)

        # An object that the file passes, such as a block class, stays in the source. One that
        # takes work to get, such as `len(dataset.classes)`, becomes a field to fill in.
        objects = {k: v for k, v in call.objects.items() if self._is_constant(v, script, built_at)}
        if objects:
            script = [*script[:built_at], _holder(objects, script, built_at), *script[built_at:]]
            built_at += 1
        extract = Extract(self.path, script, built_at)
        extract.need(self.class_name)
        extract.need(OBJECT_ARGUMENTS if objects else self.class_name)
        return extract, {k: v for k, v in call.literals.items() if k not in objects}

    def _call_place(self) -> Place:
        """Where the file makes the model or, if it never does, where it defines the class."""
        script = read_script(self.path, self.path.name)
        place = next(s.place for s in reversed(script) if self.class_name in s.binds)
        if found := classes.own_call(script, self.class_name):
            place = replace(script[found[0]].place, line=found[1].lineno)
        return place

    def _is_constant(self, expression: ast.expr, script: list[Statement], built_at: int) -> bool:
        holder = _holder({"value": expression}, script, built_at)
        trial = Extract(self.path, [*script[:built_at], holder], built_at + 1)
        try:
            trial.need(OBJECT_ARGUMENTS)
        except SourceError:
            return False
        known = {name for s in script[:built_at] for name in s.binds} | {"len", "int"}
        return holder.reads_now <= known and not isinstance(expression, ast.Starred)


def models_in(path: Path) -> list[Model]:
    names = classes.model_names(read_script(path, path.name))
    if not names:
        raise UserError(
            f"{path.name} has no class that inherits from nn.Module. "
            "If it makes an nn.Sequential, put that in such a class's `__init__`."
        )
    return [Model(path, name) for name in names]


def _holder(objects: dict[str, ast.expr], script: list[Statement], index: int) -> Statement:
    """A statement that keeps objects from the script's own call, as if it stood in its place."""
    items = ", ".join(
        f"{name!r}: {ast.unparse(value).lstrip('*')}" for name, value in objects.items()
    )
    place = script[min(index, len(script) - 1)].place
    text = "\n" * (place.line - 1) + f"{OBJECT_ARGUMENTS} = {{{items}}}"
    return statement(parse(text).body[0], text, place.file, place.cell)
