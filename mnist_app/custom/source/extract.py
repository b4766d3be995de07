"""Cut from a script, and the neighbours it imports, just the statements that one class needs."""

import ast
import builtins
import copy
import re
from dataclasses import replace
from pathlib import Path

from mnist_app.custom.source.harmless import is_harmless
from mnist_app.custom.source.script import (
    DEFINITIONS,
    IMPORTS,
    SourceError,
    Statement,
    dotted,
    imported_names,
    read_script,
)
from mnist_app.runs.blueprint import Place


class Extract:
    """Collects statements from the main script and its neighbours, as they are asked for."""

    def __init__(self, path: Path, script: list[Statement], built_at: int):
        """`built_at` is where the script makes the model; later statements came too late."""
        self.folder, self.built_at = path.parent, built_at
        self.main = "notebook" if path.suffix == ".ipynb" else re.sub(r"^(?=\d)|\W", "_", path.stem)
        self.scripts = {f"{self.main}.py": script}
        self.kept: dict[Statement, set[str]] = {}  # and the names that each was kept for
        self.asked: set[tuple[str, str, int]] = set()

    def need(self, reference: str, file: str | None = None, before: int | None = None) -> None:
        """Keep whatever gives a name, such as "HIDDEN" or "layers.Block", its value."""
        file = file or f"{self.main}.py"
        script = self.scripts[file]
        if before is None:
            before = self.built_at if file == f"{self.main}.py" else len(script)
        if (file, reference, before) in self.asked:
            return
        self.asked.add((file, reference, before))

        name, dot, rest = reference.partition(".")
        sources = _sources(name, script, before)
        if not sources and not hasattr(builtins, name):  # only `from x import *` can explain it
            sources = [s for s in script if "*" in dict(imported_names(s.node))]
        for source in sources:
            self.keep(source, file, name)
            for bound, target in imported_names(source.node):
                if bound == name:
                    self._follow(target + dot + rest, file)
                elif bound == "*":
                    self._follow(target.removesuffix("*") + reference, file)

    def keep(self, statement: Statement, file: str, name: str) -> None:
        script = self.scripts[file]
        if statement not in self.kept and not is_harmless(statement, script):
            raise SourceError(
                statement.place,
                f"The class needs `{name}`, but this line may do more than set a constant, so it "
                f"is not run. Give `{name}` a plain value, or make it a constructor argument.",
            )
        self.kept.setdefault(statement, set()).add(name)
        inner_imports = dict(imported_names(statement.node))
        for reference in _references(statement.node):
            root, dot, rest = reference.partition(".")
            if root in inner_imports:
                self._follow(inner_imports[root] + dot + rest, file)
            if root in statement.reads_now and root not in statement.binds - {name}:
                self.need(reference, file, script.index(statement))
            if root in statement.reads_later:
                self.need(reference, file)

    def files(self) -> tuple[dict[str, str], dict[str, list[Place]]]:
        """The text of each file, and where each of its lines came from."""
        files, places = {}, {}
        for file, script in self.scripts.items():
            future = [s for s in script if getattr(s.node, "module", "") == "__future__"]
            lines: list[tuple[str, Place]] = []
            previous = None
            for statement in future + [s for s in script if s in self.kept]:
                place = statement.place
                lines += [("", place)] * _blank_lines(previous, statement.node)
                for offset, line in enumerate(self._text(statement).split("\n")):
                    lines.append((line, replace(place, line=place.line + offset)))
                previous = statement.node
            files[file] = "".join(f"{line}\n" for line, _ in lines)
            places[file] = [place for _, place in lines]
        return files, places

    def _text(self, statement: Statement) -> str:
        """`import os, torch` shrinks to the names that are used."""
        if not isinstance(statement.node, IMPORTS) or statement not in self.kept:
            return statement.text
        node, names = copy.copy(statement.node), self.kept[statement] | {"*"}
        node.names = [a for a in node.names if (a.asname or a.name).partition(".")[0] in names]
        return ast.unparse(node)

    def _follow(self, target: str, importer: str) -> None:
        """If an imported name lives in a neighbouring file, go on collecting there."""
        level = len(target) - len(target.lstrip("."))
        parts = (importer.split("/")[:-level] if level else []) + target.lstrip(".").split(".")
        found = None
        for count in range(1, len(parts) + 1):
            stem = "/".join(parts[:count])
            for file in (f"{stem}.py", f"{stem}/__init__.py"):
                if (self.folder / file).is_file():
                    if file not in self.scripts:
                        self.scripts[file] = read_script(self.folder / file, file, as_main=False)
                    found = file, ".".join(parts[count:])
        if found is None:
            return
        file, reference = found
        # A module that is passed around whole could be asked for any of its definitions.
        everything = [s.node.name for s in self.scripts[file] if isinstance(s.node, DEFINITIONS)]
        for wanted in [reference] if reference else everything:
            self.need(wanted, file)


def _sources(name: str, script: list[Statement], before: int) -> list[Statement]:
    """The statements that decide a name's value, back to the last one that sets it afresh."""
    imported = any(isinstance(s.node, IMPORTS) for s in script if name in s.binds)
    sources = []
    for statement in reversed(script[:before]):
        if name in statement.binds or (name in statement.changes and not imported):
            sources.append(statement)
            is_plain = isinstance(statement.node, (*DEFINITIONS, ast.Assign, ast.AnnAssign))
            if is_plain and name in statement.binds:
                break
    return sources or [s for s in script[before:] if name in s.binds][:1]


def _references(node: ast.AST) -> set[str]:
    """Every whole dotted name in a statement."""
    if name := dotted(node):
        return {name}
    return {name for child in ast.iter_child_nodes(node) for name in _references(child)}


def _blank_lines(previous: ast.stmt | None, node: ast.stmt) -> int:
    if previous is None:
        return 0
    if isinstance(previous, DEFINITIONS) or isinstance(node, DEFINITIONS):
        return 2
    return int(isinstance(previous, IMPORTS) != isinstance(node, IMPORTS))
