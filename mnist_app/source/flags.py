"""Stand in for argparse: `args` becomes what it is when the script is run without flags."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from keyword import iskeyword

from mnist_app.source.names import dotted
from mnist_app.source.script import Cell
from mnist_app.source.statements import Statement

PARSERS = ("parse_args", "parse_known_args")
SWITCHES = {"store_true": "False", "store_false": "True"}


def with_defaults(statements: Sequence[Statement], cells: Sequence[Cell]) -> Iterator[Statement]:
    """Replace `args = parser.parse_args()` by one assignment for each flag."""
    cells = [cell for cell in cells if "add_argument" in cell.text]
    nodes = [node for cell in cells for node in ast.walk(cell.tree)]
    parsers = [*PARSERS, *(n.name for n in nodes if isinstance(n, ast.FunctionDef) and _parses(n))]
    for statement in statements:
        match statement.node:
            case ast.Assign(
                [ast.Name(holder) | ast.Tuple([ast.Name(holder), _])], ast.Call(function)
            ) if cells and ast.unparse(function).rpartition(".")[2] in parsers:
                yield statement.rewritten("from argparse import Namespace")
                yield statement.rewritten(f"{holder} = Namespace()")
                for flag, default in _defaults(nodes).items():
                    yield replace(statement.rewritten(f"{holder}.{flag} = {default}"), is_flag=True)
            case _:
                yield statement


def _parses(function: ast.FunctionDef) -> bool:
    calls = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
    return any(dotted(called).endswith(PARSERS) for called in calls)


def _defaults(nodes: list[ast.AST]) -> dict[str, str]:
    defaults = {}
    for node in nodes:
        if isinstance(node, ast.Call) and dotted(node.func).endswith(".add_argument"):
            options = {keyword.arg: ast.unparse(keyword.value) for keyword in node.keywords}
            spellings = [ast.unparse(argument) for argument in node.args]
            name = options.get("dest") or max(spellings, key=lambda s: "--" in s[:3], default="")
            name = name.strip("'-").replace("-", "_")
            unset = SWITCHES.get(options.get("action", "").strip("'"), "None")
            if name.isidentifier() and not iskeyword(name):
                defaults[name] = options.get("default", unset)
    return defaults
