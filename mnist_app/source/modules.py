"""Modules written in the page. Each is a plain Python file, in `modules/` in the app's home."""

import ast
import hashlib
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from mnist_app import paths
from mnist_app.errors import UserError
from mnist_app.findings import Place
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.importer import parse
from mnist_app.source.catalog import Model, models_in
from mnist_app.source.names import DEFINITIONS, IMPORTS

MODULE = "module:"
MAX_LENGTH = 200_000  # characters
NOT_RUN = "The model does not depend on this line, so it is not run."


def folder() -> Path:
    return paths.home() / "modules"


def listed() -> dict[str, "Module"]:
    return {MODULE + path.stem: Module(path) for path in sorted(folder().glob("[!._]*.py"))}


def model_named(name: str) -> Model:
    return module.model() if (module := listed().get(name)) else Model.named(name)


@dataclass(frozen=True)
class Module:
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text("utf-8-sig", errors="replace")

    def defaults(self) -> dict[str, str]:
        return self.model().defaults()

    def blueprint(self, typed: Mapping[str, object] | None = None) -> Blueprint:
        """The whole text. But of a pasted script, with a training loop, only the model."""
        text, trimmed = self.text, self.model().blueprint(typed)
        file = f"{trimmed.main}.py"
        written, kept = _actions(text), _actions(trimmed.files[file])
        if left_out := [line for action, line in written.items() if action not in kept]:
            note = Place(self.path.name, left_out[0]), NOT_RUN
            return replace(trimmed, notes=[*trimmed.notes, note])
        imported = re.findall(r"^(?:from|import) (\w+)", text, re.MULTILINE)
        unused = {f"{name}.py" for name in imported} - trimmed.files.keys()
        is_defined = re.search(rf"^(class|def) {trimmed.class_name}\b", text, re.MULTILINE)
        if not is_defined or any((folder() / path).exists() for path in unused):
            return trimmed
        places = [Place(self.path.name, line + 1) for line in range(text.count("\n") + 1)]
        return replace(
            trimmed, files={**trimmed.files, file: text}, places={**trimmed.places, file: places}
        )

    def model(self) -> Model:
        return models_in(self.path)[-1]


def version(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def save(text: str, stem: str, over: str | None = None, beside: Mapping[str, str] = {}) -> str:
    """Keep `text`, and return its module's name.

    It replaces the module `stem` only if that is still at the version `over`. Otherwise it gets a
    new name, so nobody's work is lost. `beside` are other files that it imports.
    """
    if len(text) > MAX_LENGTH:
        raise UserError(f"A module may have {MAX_LENGTH:,} characters.")
    stem = re.sub(r"^[\d_]+", "", re.sub(r"\W", "_", stem))[:50] or "my_module"
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with FileLock(folder() / ".lock"):
            for path, other in beside.items():
                if not (folder() / path).exists():
                    paths.overwrite(folder() / path, other.encode(errors="replace"))
                elif Module(folder() / path).text != other:
                    raise UserError(f"It imports {path}, but {folder()} has another of that name.")
            numbered = (f"{re.sub(r'_[0-9]+$', '', stem)}_{n}" for n in itertools.count(2))
            is_usable = not paths.is_reserved(stem) or MODULE + stem in listed()
            for name in itertools.chain([stem] if is_usable else [], numbered):
                module, allowed = Module(folder() / f"{name}.py"), [version(text)]
                allowed += [over] if over and name == stem else []
                if not module.path.exists() or version(module.text) in allowed:
                    paths.overwrite(module.path, text.encode(errors="replace"))
                    break
    except OSError as error:
        raise UserError(f"It could not be saved: {error.strerror}.") from None
    return MODULE + name


def _actions(text: str) -> dict[str, int]:
    """The statements that do more than import or define, each with its line."""
    statements = [node for node in parse(text).body if not isinstance(node, DEFINITIONS + IMPORTS)]
    return {
        ast.dump(node): node.lineno
        for node in statements
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))  # a docstring
    }
