"""Tell a constant, such as `SIZE = 28 * 28`, from work, such as a download or a training loop.

This keeps a script's work from running by accident. It is no sandbox: the class itself is the
learner's own code, and runs as they wrote it.
"""

import ast
import re

from mnist_app.custom.source.script import DEFINITIONS, Statement, full_name

FUNCTIONS = re.compile(
    r"abs|all|any|bool|dict|enumerate|float|getattr|hasattr|int|isinstance|len|list|max|min|pow"
    r"|print|range|reversed|round|set|sorted|str|sum|super|tuple|zip|\w+Error"
    r"|(math|collections|dataclasses|enum|itertools|typing|torch\.nn)\..+"
    r"|functools\.partial|types\.SimpleNamespace|argparse\.Namespace|logging\.getLogger"
    r"|torch\.(device|Size|Tensor|FloatTensor|cuda\.(device_count|get_device_name))"
    r"|torch\.(.+\.is_(available|built)|accelerator\.current_accelerator)"
    r"|(torch|numpy)\.(arange|array|cat|exp|eye|full|linspace|log|ones|prod|sqrt|stack|tensor|zeros)"
)
METHODS = re.compile(
    r"__init__|append|copy|extend|float|format|get|insert|items|join|keys|lower|repeat|reshape"
    r"|setdefault|split|to|unsqueeze|update|values|view"
)


def is_harmless(statement: Statement, script: list[Statement]) -> bool:
    definitions = {s.node.name: s.node for s in script if isinstance(s.node, DEFINITIONS)}
    seen: set[str] = set()

    def only_plain_calls(node: ast.AST, called: bool = False) -> bool:
        if isinstance(node, (*DEFINITIONS, ast.Lambda)) and not called:
            return True  # defining a function runs none of it
        if isinstance(node, ast.While) or (isinstance(node, ast.Call) and not is_plain(node.func)):
            return False
        return all(
            only_plain_calls(child, called=getattr(child, "name", "").endswith("init__"))
            for child in ast.iter_child_nodes(node)
        )

    def is_plain(function: ast.expr) -> bool:
        name = full_name(function, script)
        if name in seen:
            return True
        if name in definitions:
            seen.add(name)
            return only_plain_calls(definitions[name], called=True)
        is_method = isinstance(function, ast.Attribute) and METHODS.fullmatch(function.attr)
        return bool(FUNCTIONS.fullmatch(name) or (is_method and not from_a_library(function)))

    def from_a_library(function: ast.expr) -> bool:  # `requests.get` is not a dict's `get`
        root = ast.unparse(function).partition(".")[0]
        return any(
            isinstance(s.node, ast.Import | ast.ImportFrom) for s in script if root in s.binds
        )

    return only_plain_calls(statement.node)
