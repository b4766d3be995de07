"""Work out the values of a script's constants without running it."""

import ast
import contextlib
import operator
from collections.abc import Callable
from typing import Any

from mnist_app.custom.source.script import Statement, dotted

OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, power: base ** min(power, 64),
}


def assigned_in(body: list[ast.stmt], known: dict[str, Any]) -> dict[str, Any]:
    """The names that plain assignments give literal values, in order."""
    for node in body:
        values = {}
        with contextlib.suppress(ValueError):
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    values = {name: value_of(value, known)}
                case ast.Assign([ast.Tuple(names)], ast.Tuple() as value):
                    values = dict(zip(map(dotted, names), value_of(value, known), strict=True))
        if not isinstance(node, ast.ClassDef | ast.FunctionDef):  # anything else may change them
            for part in ast.walk(node):
                if isinstance(getattr(part, "ctx", None), ast.Store):
                    known.pop(dotted(getattr(part, "value", part)), None)
                elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
                    known.pop(dotted(part.value.func).rpartition(".")[0], None)
        known |= values
    return known


def flag_defaults(script: list[Statement]) -> dict[str, Any]:
    """What `args.hidden_size` is when a script that uses argparse is run without flags."""
    holders, defaults = [], {}
    for node in (node for statement in script for node in ast.walk(statement.node)):
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(function)):
                if dotted(function).endswith(("parse_args", "get_args")):
                    holders.append(name)
            case ast.Call(ast.Attribute(attr="add_argument"), [*_, ast.Constant(str(flag))]):
                default = next((k.value for k in node.keywords if k.arg == "default"), None)
                with contextlib.suppress(ValueError):
                    defaults[flag.lstrip("-").replace("-", "_")] = value_of(default, {})
    return {f"{holder}.{name}": value for holder in holders for name, value in defaults.items()}


def value_of(node: ast.expr | None, known: dict[str, Any]) -> Any:
    """Work out literals, known names and arithmetic on them. Anything else is a ValueError."""
    try:
        match node:
            case ast.Name() | ast.Attribute():
                return known[dotted(node)]
            case ast.Constant(value):
                return value
            case ast.BinOp(left, op, right):
                return OPERATORS[type(op)](value_of(left, known), value_of(right, known))
            case ast.Subscript(container, key):
                return value_of(container, known)[value_of(key, known)]
            case ast.List(items) | ast.Tuple(items):
                kind = list if isinstance(node, ast.List) else tuple
                return kind(value_of(item, known) for item in items)
            case ast.Dict(keys, items):
                pairs = zip(keys, items, strict=True)
                return {value_of(key, known): value_of(item, known) for key, item in pairs}
        return ast.literal_eval(node or "")
    except (LookupError, TypeError, ArithmeticError, SyntaxError) as error:
        raise ValueError from error
