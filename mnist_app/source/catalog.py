"""From a model's name, `QuickNet` or `my_net.py:Net`, to its blueprint."""

import ast
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.models import MODELS
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS, Blueprint
from mnist_app.source import arguments, calls, chooser, kinds, notes, variables, writing
from mnist_app.source.extract import Extract
from mnist_app.source.scope import Meaning, Project, Scope
from mnist_app.source.script import SUFFIXES, SourceError, watch_advice

MAX_SIZE = 4096  # of a built-in model's arguments


@dataclass(frozen=True)
class Model:
    """A class, function or variable in a file. The file's latest save is always used."""

    path: Path
    class_name: str
    built_in: bool = False
    typed_path: str = field(default="", compare=False)
    unsaved: tuple[str, ...] = ()  # the cells of a running notebook, which `path` only places

    @property
    def script(self) -> str:
        """Its file, for messages. A page may be shared, so that shows no folders."""
        return self.typed_path or self.path.name

    @classmethod
    def named(cls, name: str) -> "Model":
        if name in MODELS:
            return cls(Path(inspect.getfile(MODELS[name])), name, built_in=True)
        file, _, class_name = name.rpartition(":")
        if file.lower().endswith(SUFFIXES):
            return cls(path := Path(file).expanduser(), class_name, typed_path=str(path))
        if not name.lower().endswith(SUFFIXES):
            raise UserError(
                f"There is no model {name!r}. Use file.py:Name, or {', '.join(MODELS)}."
            )
        path = Path(name).expanduser()
        found, end = models_in(path, str(path)), _script(path)
        plain = [model for model in found if _is_plain_class(end.resolve(model.class_name))]
        if len(plain or found) == 1:
            return (plain or found)[0]
        optimised = chooser.optimised(end)
        trained = [model for model in found if model.class_name in optimised]
        if len(trained) != 1:
            choices = " or ".join(f"{name}:{model.class_name}" for model in found)
            raise UserError(f"Name the model: {choices}. {watch_advice(path)}")
        return trained[0]

    def defaults(self) -> dict[str, str]:
        """The arguments that a person can set, as Python literals; "" where there is no value."""
        end = _script(self.path, self.unsaved)
        return calls.arguments_of(end, self.class_name).literals if self._is_callable(end) else {}

    def blueprint(self, typed: Mapping[str, object] | None = None) -> Blueprint:
        end = _script(self.path, self.unsaved)
        try:
            if self._is_callable(end):
                return replace(self._of_callable(end, typed or {}), script=self.script)
            arguments.fill_in({}, typed or {})
            return replace(self._of_variable(end), script=self.script)
        except SourceError as error:
            if error in end.project.unreadable.values():  # Python could not run that either
                raise
            raise SourceError(error.place, f"{error.problem} {watch_advice(self.script)}") from None

    def _is_callable(self, end: Scope) -> bool:
        name = self.class_name
        if name.isidentifier() and isinstance(end.resolve(name).node, ast.ClassDef):
            return True
        if name in variables.assigned_models(end):
            return False
        if name.isidentifier() and isinstance(end.resolve(name).node, ast.FunctionDef):
            return True
        end.project.check_files()
        found = ", ".join(chooser.model_names(end)) or "none"
        problem = f"{self.path.name} has no model named {name}. Its models: {found}."
        raise UserError(f"{problem} {watch_advice(self.script)}")

    def _of_callable(self, end: Scope, typed: Mapping[str, object]) -> Blueprint:
        call = calls.arguments_of(end, self.class_name)
        for name, default in call.literals.items():
            if not default and not typed.get(name):
                raise SourceError(
                    call.place,
                    f"The argument {name} needs a value, and the file has no plain one for it. "
                    f"Write a number here, fill in its field, or pass `--arg {name}=...`.",
                )
        values = arguments.fill_in(call.literals, typed)
        for name, text in values.items():
            if self.built_in and not (text.isdigit() and 1 <= int(text) <= MAX_SIZE):
                raise UserError(f"The argument {name} must be from 1 to {MAX_SIZE}.")

        extract, ending = Extract(call.scope), []
        extract.add(self.class_name, call.scope)
        if call.has_objects:
            extract.add(OBJECT_ARGUMENTS, call.scope)
            ending = writing.local_objects(extract, call.place)
        said = [
            notes.left_out(line, f"Move it into the model, or choose `{self.path.name}:{name}`.")
            for name, line in variables.changes_to_instances(end, self.class_name)
        ]
        return writing.blueprint(self.class_name, extract, ending, values, said)

    def _of_variable(self, end: Scope) -> Blueprint:
        variable = variables.variable(variables.assigned_models(end)[self.class_name])
        extract = Extract(variable.scope)
        for name in variable.parts:
            extract.add(name, variable.scope)
        function = f"get_{self.class_name}"
        while end.sources(function):
            function += "_"
        ending = writing.function(function, extract, self.class_name, variable.made.place)
        said = [
            notes.left_out(line, "It may do more than set weights.") for line in variable.left_out
        ]
        return writing.blueprint(function, extract, ending, {}, said)


def models_in(path: Path, typed_path: str = "", unsaved: tuple[str, ...] = ()) -> list[Model]:
    end = _script(path, unsaved)
    names = chooser.model_names(end)
    if not names:
        end.project.check_files()
        raise UserError(
            f"{path.name} has no model: no class that inherits from nn.Module, no variable such "
            "as `model = nn.Sequential(...)`, and no function that returns one. "
            + watch_advice(typed_path or path.name)
        )
    return [Model(path, name, typed_path=typed_path, unsaved=unsaved) for name in names]


def _script(path: Path, unsaved: tuple[str, ...] = ()) -> Scope:
    is_notebook = path.suffix.lower() == ".ipynb"
    main = "notebook" if is_notebook else re.sub(r"^(?=\d)|\W", "_", path.stem)
    project = Project(path, main, unsaved)
    return project.scope(project.main)


def _is_plain_class(meaning: Meaning) -> bool:
    return kinds.is_module_class(meaning) and not kinds.is_lightning(meaning)
