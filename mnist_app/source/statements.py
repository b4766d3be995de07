"""A script as a list of statements, each of which can be kept or left out on its own."""

import ast
import functools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from mnist_app.findings import Place
from mnist_app.runs.importer import parse
from mnist_app.source import names
from mnist_app.source.script import Cell

Line = tuple[str, Place]


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    cell: Cell
    local: bool = False  # it stands inside a function, such as `main`
    is_flag: bool = False  # it gives an argparse flag its default

    @functools.cached_property
    def binds(self) -> set[str]:
        return names.binds(self.node)

    @functools.cached_property
    def changes(self) -> set[str]:
        return names.changes(self.node)

    @functools.cached_property
    def reads(self) -> list[names.Read]:
        return names.reads(self.node)

    @property
    def attribute(self) -> tuple[str, str] | None:
        """("args", "hidden") for `args.hidden = 64`."""
        match self.node:
            case ast.Assign([ast.Attribute(ast.Name(owner), name)]):
                return owner, name
        return None

    @property
    def place(self) -> Place:
        return Place(self.cell.file, first_line(self.node), self.cell.number)

    def rewritten(self, text: str) -> "Statement":
        """Another statement in this one's place."""
        text = "\n" * (self.place.line - 1) + text
        tree = parse(text)
        return replace(self, node=tree.body[0], cell=replace(self.cell, text=text, tree=tree))

    def lines(self, without: Collection[ast.stmt] = ()) -> list[Line]:
        """Its text, unindented, and less some of a class's methods."""
        node, indent = self.node, self.node.col_offset
        if isinstance(node, names.DEFINITIONS):  # whole lines, with a comment on the last
            texts = self.cell.text.split("\n")[self.place.line - 1 : _end(node)]
        else:  # it may share a line with others
            texts = (ast.get_source_segment(self.cell.text, node) or "").split("\n")
        numbered = {
            number: text[indent:] if text[:indent].isspace() else text
            for number, text in enumerate(texts, self.place.line)
        }
        body = node.body if isinstance(node, ast.ClassDef) else []
        for index, part in enumerate(body):
            if part in without:
                start = (body[index - 1].end_lineno or 0) + 1 if index else first_line(part)
                numbered = {n: t for n, t in numbered.items() if not start <= n <= _end(part)}
        if body and all(part in without for part in body):
            numbered[_end(node)] = "    pass"
        return [(text, replace(self.place, line=number)) for number, text in numbered.items()]


def statements_in(cells: Iterable[Cell], package: str, as_main: bool) -> Iterator[Statement]:
    for cell in cells:
        for node in cell.tree.body:
            parts = [node]
            if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
                parts = node.body if as_main else node.orelse
            yield from (Statement(absolute(part, package), cell) for part in parts)


def absolute(node: ast.stmt, package: str) -> ast.stmt:
    """`from .layers import Block`, spelt so that it works from a folder that is no package."""
    if not (isinstance(node, ast.ImportFrom) and node.level):
        return node
    parents = package.split(".")
    parts = [*parents[: max(0, len(parents) - node.level + 1)], node.module]
    module = ".".join(filter(None, parts))
    plain = ast.ImportFrom(module, node.names, 0) if module else ast.Import(node.names)
    return ast.copy_location(plain, node)


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _end(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno
