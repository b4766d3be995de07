"""What a name means at one line of a script. Everything else here is built on that question."""

import ast
import sys
import sysconfig
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from mnist_app.errors import UserError
from mnist_app.source import flags, names
from mnist_app.source.script import read_cells
from mnist_app.source.statements import Statement, absolute, statements_in

OUTER_FOLDERS = 3  # how far above a script its project's own packages are looked for
SETS_AFRESH = (*names.DEFINITIONS, ast.Assign, ast.AnnAssign)
UNKNOWN = "input()"  # stands for a value that only running the script would give
BLOCKS = (ast.FunctionDef, ast.With, ast.For, ast.While, ast.Try)


class Project:
    """A script, and the learner's other files that it can import."""

    def __init__(self, path: Path, main: str, unsaved: Sequence[str] = ()):
        self.path, self.main = path, f"{main}.py"
        self.cells = {self.main: read_cells(path, path.name, unsaved)}
        for cell in self.cells[self.main]:
            if cell.writes:
                self.cells.setdefault(cell.writes, []).append(cell)
        self.scopes: dict[str, Scope] = {}
        self.sought: set[str] = set()
        self.unreadable: dict[str, UserError] = {}  # no matter, unless the model needs them

    def scope(self, file: str) -> "Scope":
        """The end of a file."""
        if file not in self.scopes:
            package = ".".join(file.split("/")[:-1])
            found = list(statements_in(self.cells[file], package, as_main=file == self.main))
            statements = tuple(flags.with_defaults(found, self.cells[file]))
            self.scopes[file] = Scope(self, file, statements, len(statements))
        return self.scopes[file]

    def files_on_the_way(self, target: str) -> Iterator[tuple["Scope", str]]:
        """Each of the learner's files that importing `target` runs, and the rest of the name."""
        parts = target.split(".")
        for count in range(1, len(parts) + 1):
            stem = "/".join(parts[:count])
            for file in filter(self._has, (f"{stem}.py", f"{stem}/__init__.py")):
                yield self.scope(file), ".".join(parts[count:])

    def check_files(self, files: Collection[str] | None = None) -> None:
        """Raise the error of any of these files, or of any file met so far, that has one."""
        for file, error in self.unreadable.items():
            if files is None or file in files:
                raise error

    def _has(self, file: str) -> bool:
        if file not in self.cells and file not in self.sought:
            self.sought.add(file)
            for path in [path for path in self._places_for(file) if path.is_file()][:1]:
                try:
                    self.cells[file] = read_cells(path, file)
                except UserError as error:
                    self.cells[file], self.unreadable[file] = [], error
        return file in self.cells

    def _places_for(self, file: str) -> list[Path]:
        top = file.partition("/")[0].removesuffix(".py")
        folders = list(self.path.absolute().parents)[: 1 + OUTER_FOLDERS]
        if top in sys.stdlib_module_names or Path(sysconfig.get_path("purelib"), top).is_dir():
            folders = folders[:1]  # only a file right beside the script can hide a library
        return [folder / inner / file for folder in folders for inner in ("", "src")]


class Meaning(NamedTuple):
    name: str  # with imports spelt out: "torch.nn.Linear" for `nn.Linear`
    scope: "Scope | None" = None  # just before the learner's statement that sets it, if any

    @property
    def node(self) -> ast.stmt | None:
        return self.scope.statement.node if self.scope else None


@dataclass(frozen=True)
class Scope:
    """A position among a file's statements."""

    project: Project
    file: str
    statements: tuple[Statement, ...]
    position: int

    @property
    def statement(self) -> Statement:
        return self.statements[self.position]

    @property
    def end(self) -> "Scope":
        return replace(self, position=len(self.statements))

    @property
    def after(self) -> "Scope":
        return replace(self, position=self.position + 1)

    def positions(self, start: int = 0) -> list["Scope"]:
        return [replace(self, position=index) for index in range(start, len(self.statements))]

    def without_locals(self) -> "Scope":
        position = sum(not statement.local for statement in self.statements[: self.position])
        statements = tuple(statement for statement in self.statements if not statement.local)
        return replace(self, statements=statements, position=position)

    def putting(self, statements: Sequence[Statement]) -> "Scope":
        """With these in place of the statement here."""
        before, after = self.statements[: self.position], self.statements[self.position + 1 :]
        return replace(self, statements=(*before, *statements, *after))

    def sources(self, name: str) -> list["Scope"]:
        """The statements that decide a name's value, from the last back to one that sets it."""
        found: list[Scope] = []
        for index in reversed(range(self.position)):
            statement = self.statements[index]
            if name in statement.binds or name in statement.changes:
                found.append(replace(self, position=index))
            if name in statement.binds and isinstance(statement.node, SETS_AFRESH):
                break
        # `import torch.nn` adds to `import torch`, and a library is not ours to change.
        binders = [source for source in found if name in source.statement.binds]
        if binders and isinstance(binders[0].statement.node, names.IMPORTS):
            return [s for s in binders if isinstance(s.statement.node, names.IMPORTS)]
        return found if binders else []

    def resolve(self, reference: str, seen: frozenset[str] = frozenset()) -> Meaning:
        """Follow a dotted name through imports, to a library or the learner's own statement."""
        name = reference.partition(".")[0]
        binder = next((s for s in self.sources(name) if name in s.statement.binds), None)
        if binder and not any(imported(binder.statement.node, reference)):
            return Meaning(reference, binder)
        for source in [binder] if binder else self.star_imports():
            for target in imported(source.statement.node, reference):
                files = list(self.project.files_on_the_way(target))
                if files and files[-1][1] and target not in seen:
                    meaning = files[-1][0].resolve(files[-1][1], seen | {target})
                    if binder or meaning != Meaning(files[-1][1]):
                        return meaning
                elif binder or (target.startswith("torch.nn.") and name[:1].isupper()):
                    return Meaning(target)
        return Meaning(reference)

    def star_imports(self) -> list["Scope"]:
        found = [i for i, statement in enumerate(self.statements) if "*" in statement.binds]
        return [replace(self, position=index) for index in reversed(found)]

    def entering(self, wanted: ast.AST) -> "Scope":
        """Open the functions and loops around a node, so that their variables can be seen."""
        statement, node = self.statement, self.statement.node
        if not isinstance(node, BLOCKS) or not any(wanted in ast.walk(p) for p in node.body):
            return self
        is_local = statement.local or isinstance(node, ast.FunctionDef)
        package = ".".join(self.file.split("/")[:-1])
        body = [Statement(absolute(part, package), statement.cell, is_local) for part in node.body]
        shared = {name for part in node.body if isinstance(part, ast.Global) for name in part.names}
        body = [replace(part, local=False) if part.binds & shared else part for part in body]
        header = replace(statement, local=is_local)
        given = [header.rewritten(f"{name} = {text}") for name, text in self._given().items()]
        body = list(flags.with_defaults([*given, *body], self.project.cells[self.file]))
        # A function is called when the rest of the file has run.
        opened = (self.end if isinstance(node, ast.FunctionDef) else self).putting(body)
        inside = opened.positions(opened.position)
        return next(s for s in inside if wanted in ast.walk(s.statement.node)).entering(wanted)

    def _given(self) -> dict[str, str]:
        """The variables that the function or loop here starts with."""
        node = self.statement.node
        if not isinstance(node, ast.FunctionDef):
            own = getattr(node, "items", None) or [getattr(node, "target", ast.Pass())]
            return dict.fromkeys(sorted(set().union(*map(names.binds, own))), UNKNOWN)
        parameters, values = names.parameters(node), names.defaults(node)
        for call in (part for s in self.statements for part in names.own_parts(s.node)):
            if isinstance(call, ast.Call) and names.dotted(call.func) == node.name:
                values |= names.passed(parameters, call)
                break
        texts = {
            name: ast.unparse(values[name]) if name in values else UNKNOWN for name in parameters
        }
        return {name: text for name, text in texts.items() if text != name}


def imported(node: ast.AST, reference: str) -> Iterator[str]:
    """What `reference` stands for by each import in `node`: "torch.nn.ReLU" for "nn.ReLU"."""
    name, dot, rest = reference.partition(".")
    for part in names.own_parts(node):
        if isinstance(part, names.IMPORTS):
            start = f"{part.module}." if isinstance(part, ast.ImportFrom) else ""
            for alias in part.names:
                if alias.name == "*":
                    yield start + reference
                elif names.bound_name(alias) == name:
                    yield start + (alias.name if start or alias.asname else name) + dot + rest
