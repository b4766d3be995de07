"""From a model's name, `QuickNet` or `my_net.py:Net`, to its blueprint."""

import ast
import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mnist_app.custom.source import arguments, calls, chooser, kinds, notes, variables
from mnist_app.custom.source.extract import Extract
from mnist_app.custom.source.scope import Meaning, Project, Scope
from mnist_app.custom.source.script import SUFFIXES, SourceError
from mnist_app.custom.source.statements import Line
from mnist_app.errors import UserError
from mnist_app.models import MODELS
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS, Blueprint, Place

LARGEST_SIZE = 4096  # of a built-in model's arguments


@dataclass(frozen=True)
class Model:
    """A class, function or variable in a file. The file's latest save is always used."""

    path: Path
    class_name: str
    built_in: bool = False

    @classmethod
    def named(cls, name: str) -> "Model":
        if name in MODELS:
            return cls(Path(inspect.getfile(MODELS[name])), name, built_in=True)
        file, _, class_name = name.rpartition(":")
        if file.lower().endswith(SUFFIXES):
            return cls(Path(file).expanduser(), class_name)
        if not name.lower().endswith(SUFFIXES):
            raise UserError(
                f"There is no model {name!r}. Use file.py:Name, or {', '.join(MODELS)}."
            )
        path = Path(name).expanduser()
        found, end = models_in(path), _script(path)
        plain = [model for model in found if _is_plain_class(end.resolve(model.class_name))]
        if len(plain or found) > 1:
            choices = " or ".join(f"{name}:{model.class_name}" for model in found)
            raise UserError(f"Name the model: {choices}.")
        return (plain or found)[0]

    def defaults(self) -> dict[str, str]:
        """The arguments that a person can set, as Python literals; "" where there is no value."""
        end = _script(self.path)
        return calls.arguments_of(end, self.class_name).literals if self._is_callable(end) else {}

    def blueprint(self, typed: Mapping[str, object] | None = None) -> Blueprint:
        end = _script(self.path)
        if self._is_callable(end):
            return self._of_callable(end, typed or {})
        arguments.fill_in({}, typed or {})
        return self._of_variable(end)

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
        raise UserError(f"{self.path.name} has no model named {name}. Its models: {found}.")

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
            if self.built_in and not (text.isdigit() and 1 <= int(text) <= LARGEST_SIZE):
                raise UserError(f"The argument {name} must be from 1 to {LARGEST_SIZE}.")

        extract, ending = Extract(call.scope), []
        extract.add(self.class_name, call.scope)
        if call.has_objects:
            extract.add(OBJECT_ARGUMENTS, call.scope)
        if body := extract.lines(end.file, local=True):
            ending = _function("object_arguments", body, OBJECT_ARGUMENTS, call.place)
            ending += [
                (text, call.place) for text in ("", "", f"{OBJECT_ARGUMENTS} = object_arguments()")
            ]
        return _assemble(self.class_name, extract, ending, values, self._left_out(end))

    def _of_variable(self, end: Scope) -> Blueprint:
        assignment = variables.assigned_models(end)[self.class_name]
        made = assignment.scope.entering(assignment.node)
        variable = variables.variable(made, self.class_name)
        extract = Extract(variable.scope)
        for name in variable.parts:
            extract.add(name, variable.scope)
        function, body = f"get_{self.class_name}", extract.lines(end.file, local=True)
        while end.sources(function):
            function += "_"
        ending = _function(function, body, self.class_name, made.statement.place)
        advice = "It may do more than set weights, so it is not run."
        return _assemble(function, extract, ending, {}, notes.left_out(variable.left_out, advice))

    def _left_out(self, end: Scope) -> list[notes.Note]:
        """What the script does to its own instance, such as `model.apply(init)`."""
        found = calls.own_call(end, self.class_name)
        for name, value in kinds.assignments(found[0].statement.node) if found else ():
            if found and found[1] in ast.walk(value):
                variable = variables.variable(found[0], name)
                changes = [*variable.changes, *variable.left_out]
                if kinds.bare(value) is not found[1] and ".apply(" in ast.unparse(value):
                    changes.insert(0, found[0].statement)
                advice = f"Move it into the model, or name the variable: `{self.path.name}:{name}`."
                return notes.left_out(changes, advice)
        return []


def models_in(path: Path) -> list[Model]:
    end = _script(path)
    names = chooser.model_names(end)
    if not names:
        end.project.check_files()
        raise UserError(
            f"{path.name} has no model: no class that inherits from nn.Module, no variable such "
            "as `model = nn.Sequential(...)`, and no function that returns one."
        )
    return [Model(path, name) for name in names]


def _script(path: Path) -> Scope:
    is_notebook = path.suffix.lower() == ".ipynb"
    project = Project(path, "notebook" if is_notebook else re.sub(r"^(?=\d)|\W", "_", path.stem))
    return project.scope(project.main)


def _is_plain_class(meaning: Meaning) -> bool:
    return kinds.is_module_class(meaning) and not kinds.is_lightning(meaning)


def _function(name: str, body: Sequence[Line], returned: str, place: Place) -> list[Line]:
    """Variables that the script kept in a function, such as `main`, stay in one."""
    indented = [(text and f"    {text}", where) for text, where in body]
    header = [(text, place) for text in ("", "", f"def {name}():")]
    return [*header, *indented, (f"    return {returned}", place)]


def _assemble(
    name: str, extract: Extract, ending: list[Line], values: dict[str, str], said: list[notes.Note]
) -> Blueprint:
    main = extract.built_at.file
    lines = {main: extract.lines(main) + ending}
    lines |= {file: extract.lines(file) for file in extract.scopes if file != main}
    return Blueprint(
        name,
        main.removesuffix(".py"),
        {file: "".join(f"{text}\n" for text, _ in rows) for file, rows in lines.items()},
        values,
        {file: [place for _, place in rows] for file, rows in lines.items()},
        [*said, *notes.assumed(extract.assumed), *notes.other_data(extract.built_at)],
    )
