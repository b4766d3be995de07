"""Write an extract's statements as files, remembering where each line came from."""

import ast
import copy

from mnist_app.findings import Place
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS, Blueprint
from mnist_app.source import names, notes
from mnist_app.source.extract import Extract
from mnist_app.source.statements import Line, Statement


def blueprint(
    name: str, extract: Extract, ending: list[Line], values: dict[str, str], said: list[notes.Note]
) -> Blueprint:
    main = extract.built_at.file
    lines = {file: _lines(extract, file) for file in [main, *extract.scopes]}
    lines[main] += ending
    return Blueprint(
        name,
        main.removesuffix(".py"),
        {file: "".join(f"{text}\n" for text, _ in rows) for file, rows in lines.items()},
        values,
        {file: [place for _, place in rows] for file, rows in lines.items()},
        [*said, *notes.assumed(extract.assumed), *notes.other_data(extract.built_at)],
    )


def function(name: str, extract: Extract, returned: str, place: Place) -> list[Line]:
    """Variables that the script kept in a function, such as `main`, stay in one."""
    body = [*_lines(extract, extract.built_at.file, local=True), (f"return {returned}", place)]
    header = [(text, place) for text in ("", "", f"def {name}():")]
    return header + [(text and f"    {text}", where) for text, where in body]


def local_objects(extract: Extract, place: Place) -> list[Line]:
    """Bring the objects that a call in `main` passes out to the top of the file."""
    if not extract.built_at.statements[extract.built_at.position - 1].local:
        return []
    call = [(text, place) for text in ("", "", f"{OBJECT_ARGUMENTS} = object_arguments()")]
    return function("object_arguments", extract, OBJECT_ARGUMENTS, place) + call


def _lines(extract: Extract, file: str, local: bool = False) -> list[Line]:
    lines: list[Line] = []
    previous = None
    for statement in extract.scopes[file].statements:
        is_future = getattr(statement.node, "module", "") == "__future__"
        if statement.local == local and (statement in extract.kept or is_future):
            lines += [("", statement.place)] * _blank_lines(previous, statement.node)
            lines += _as_needed(statement, extract).lines(without=extract.uncalled)
            previous = statement.node
    return lines


def _as_needed(statement: Statement, extract: Extract) -> Statement:
    """`import os, torch.onnx` shrinks to what is used."""
    if statement in extract.assumed:
        return statement.rewritten(extract.assumed[statement])
    if not isinstance(statement.node, names.IMPORTS) or statement not in extract.kept:
        return statement
    node = copy.copy(statement.node)
    node.names = []
    for alias in statement.node.names:
        name = names.bound_name(alias)
        uses = [use for use in extract.kept[statement] if use.partition(".")[0] == name]
        if name == "*" or any(alias.asname or use == name or alias.name in use for use in uses):
            node.names.append(alias)
        elif uses:
            node.names.append(ast.alias(name))
    return statement.rewritten(ast.unparse(node))


def _blank_lines(previous: ast.stmt | None, node: ast.stmt) -> int:
    if previous is None:
        return 0
    if isinstance(previous, names.DEFINITIONS) or isinstance(node, names.DEFINITIONS):
        return 2
    return int(isinstance(previous, names.IMPORTS) != isinstance(node, names.IMPORTS))
