"""Read a Python file or a notebook as a list of top-level statements. Nothing is executed."""

import ast
import json
import re
import symtable
import textwrap
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Place
from mnist_app.runs.importer import parse

MOST_BYTES = 50_000_000  # notebooks carry their pictures with them
MAGIC = re.compile(
    r"^([ \t]*)(?:(?:\w+ *= *)?[%!]+[A-Za-z./]|! |pip install |[\w.]+\?).*$", re.MULTILINE
)
DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)


class SourceError(UserError):
    """A problem with one line of a learner's file."""

    def __init__(self, place: Place, problem: str):
        super().__init__(f"{place}: {problem}")
        self.place, self.problem = place, problem


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    text: str
    place: Place
    binds: set[str]  # global names that it assigns, defines or imports
    changes: set[str]  # global names whose object it alters, as in `sizes.append(64)`
    reads_now: set[str]  # global names that it needs when it runs ...
    reads_later: set[str]  # ... and when the functions in it are called


def read_script(path: Path, name: str, as_main: bool = True) -> list[Statement]:
    """`name` is what messages call the file."""
    statements = []
    for cell, text in _cells(path, name):
        try:
            text, tree = _parse(text)
            for node in _top_level(tree.body, as_main):
                statements.append(statement(node, text, name, cell))
        except SyntaxError as error:
            if cell is None or re.search(r"^\s*(class|def) ", text, re.MULTILINE):
                place = Place(name, error.lineno or 1, cell)
                raise SourceError(place, f"Python cannot read this line: {error.msg}.") from None
    return statements


def statement(node: ast.stmt, source: str, file: str, cell: int | None) -> Statement:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    decorators = source.split("\n")[first - 1 : node.lineno - 1]
    body = ast.get_source_segment(source, node, padded=True) or ""
    text = textwrap.dedent("\n".join([*decorators, body]))

    table = symtable.symtable(ast.unparse(node), file, "exec")
    symbols = table.get_symbols()
    binds = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    changes = set(_changed(node))
    reads_now = {s.get_name() for s in symbols if s.is_referenced()}
    reads_later = {name for child in table.get_children() for name in _globals(child)}
    if not isinstance(node, DEFINITIONS):  # a comprehension has a scope too, but runs at once
        reads_now |= reads_later
    return Statement(node, text, Place(file, first, cell), binds, changes, reads_now, reads_later)


def dotted(node: ast.AST) -> str:
    """ "nn.functional.relu" for that expression; "" for anything but names and dots."""
    if isinstance(node, ast.Attribute) and (start := dotted(node.value)):
        return f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def imported_names(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that imports within `node` bind, with what it stands for: ("nn", "torch.nn")."""
    for part in ast.walk(node):
        if isinstance(part, ast.Import):
            for alias in part.names:
                root = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (root, root)
        elif isinstance(part, ast.ImportFrom):
            start = "." * part.level + (f"{part.module}." if part.module else "")
            yield from ((alias.asname or alias.name, start + alias.name) for alias in part.names)


def full_name(node: ast.AST, statements: list[Statement]) -> str:
    """A dotted name with its import spelt out: "torch.nn.Linear" for `nn.Linear`."""
    root, dot, rest = dotted(node).partition(".")
    binders = (s.node for s in statements if root in s.binds)
    imports = dict(pair for binder in binders for pair in imported_names(binder))
    return imports.get(root, root) + dot + rest


def _cells(path: Path, name: str) -> list[tuple[int | None, str]]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UserError(f"{name} is larger than {MOST_BYTES // 10**6} MB.")
        if path.suffix != ".ipynb":
            with tokenize.open(path) as file:
                return [(None, file.read())]
        cells = enumerate(json.loads(path.read_bytes())["cells"], 1)
        return [(n, "".join(cell["source"])) for n, cell in cells if cell["cell_type"] == "code"]
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from None
    except (ValueError, SyntaxError, KeyError, TypeError):
        kind = "a Jupyter notebook" if path.suffix == ".ipynb" else "Python source in UTF-8"
        raise UserError(f"{name} is not {kind}.") from None


def _parse(text: str) -> tuple[str, ast.Module]:
    try:
        return text, parse(text)
    except SyntaxError:  # perhaps only Jupyter's `%matplotlib` or `!pip install`
        text = MAGIC.sub(r"\1pass", text)
        return text, parse(text)


def _top_level(body: list[ast.stmt], as_main: bool) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            yield from node.body if as_main else node.orelse
        else:
            yield node


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _globals(child)


def _changed(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
            return
        case (
            ast.Attribute(value=target, ctx=ast.Store())
            | ast.Subscript(value=target, ctx=ast.Store())
            | ast.AugAssign(target=target)
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=target)))
        ):
            while isinstance(target, ast.Attribute | ast.Subscript):
                target = target.value
            if isinstance(target, ast.Name):
                yield target.id
    for child in ast.iter_child_nodes(node):
        yield from _changed(child)
