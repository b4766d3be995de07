"""Work out the values of a script's constants without running it."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from mnist_app.source.names import dotted
from mnist_app.source.scope import Scope

OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, power: base ** min(power, 64),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {"dict": dict, "int": int, "len": len}


def value_of(node: ast.expr | None, scope: Scope) -> Any:
    """Work out literals, names for them and arithmetic. Anything else is a ValueError."""
    try:
        match node:
            case ast.Name() | ast.Attribute():
                return _named(dotted(node), scope)
            case ast.BinOp(left, op, right):
                return OPERATORS[type(op)](value_of(left, scope), value_of(right, scope))
            case ast.Subscript(container, key):
                return value_of(container, scope)[value_of(key, scope)]
            case ast.List(items) | ast.Tuple(items):
                kind = list if isinstance(node, ast.List) else tuple
                return kind(value_of(item, scope) for item in items)
            case ast.Dict(keys, items):
                pairs = zip(keys, items, strict=True)
                return {value_of(key, scope): value_of(item, scope) for key, item in pairs}
            case ast.Call(ast.Name(name), items, keywords) if name in FUNCTIONS:
                named = {str(keyword.arg): value_of(keyword.value, scope) for keyword in keywords}
                return FUNCTIONS[name](*(value_of(item, scope) for item in items), **named)
        return ast.literal_eval(node or ast.Pass())
    except (LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError from error


def _named(reference: str, scope: Scope) -> Any:
    """The value of `hidden` or `args.hidden`, if a plain assignment last decided it."""
    reference, origin = scope.resolve(reference)
    if origin and origin.file != scope.file:
        scope = origin.end
    for source in scope.sources(reference.partition(".")[0]):
        match source.statement.node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if (
                dotted(target) == reference
            ):
                return value_of(value, source)
            case ast.Assign([ast.Tuple(targets)], value):
                pairs = zip(map(dotted, targets), value_of(value, source), strict=True)
                return dict(pairs)[reference]
            case ast.Assign([ast.Attribute()]) if "." in reference:
                continue  # it sets another attribute
        break
    raise ValueError
