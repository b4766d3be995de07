"""Find the module classes in a script, and what to call their constructors with, by parsing."""

import ast
import contextlib
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mnist_app.custom.script import Statement, dotted, full_name

MODULE_BASE = re.compile(
    r"(.+\.)?(Module|Sequential|LightningModule)|torch(\.nn|vision\.models)\..+"
)
HELPER_NAME = re.compile(r".*(Block|Layer)\d*")
OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, power: base ** min(power, 64),
}


@dataclass(frozen=True)
class Constructor:
    literals: dict[str, str]  # argument to Python literal, or to "" if the file gives no value
    objects: dict[str, ast.expr]  # what the file's own call passes that is no literal
    called_at: int  # the statement with that call; the script's length if there is none


def classes_in(script: list[Statement]) -> dict[str, ast.ClassDef]:
    return {s.node.name: s.node for s in script if isinstance(s.node, ast.ClassDef)}


def model_names(script: list[Statement]) -> list[str]:
    """The nn.Module classes that are whole models, not building blocks of another."""
    classes = classes_in(script)
    modules: list[str] = []
    for name, node in classes.items():
        bases = [full_name(base, script) for base in node.bases]
        inherits = any(MODULE_BASE.fullmatch(base) or base in modules for base in bases)
        from_elsewhere = any("." in base for base in bases) and _method(node, "forward")
        if (inherits or from_elsewhere) and "torch.autograd.Function" not in bases:
            modules.append(name)

    # What the classes use, directly or through a function such as `make_layers`.
    parts = {n for s in script if isinstance(s.node, ast.ClassDef) for n in s.reads_later - s.binds}
    factories = [s for s in script if isinstance(s.node, ast.FunctionDef) and s.binds & parts]
    parts |= {name for factory in factories for name in factory.reads_later}

    def is_helper(name: str) -> bool:
        forward = _method(classes[name], "forward")
        if forward is None and any(name in map(dotted, c.bases) for c in classes.values()):
            return True  # a base class
        if forward and len(forward.args.args) - len(forward.args.defaults) > 2:
            return True  # a loss, say
        if _own_call([s for s in script if s not in factories], name):
            return False
        lacks_values = "" in constructor(script, name).literals.values()
        return name in parts or (lacks_values and bool(HELPER_NAME.fullmatch(name)))

    return [name for name in modules if not is_helper(name)] or modules


def constructor(script: list[Statement], name: str) -> Constructor:
    signature = _signature(classes_in(script), name)
    positional = [argument.arg for argument in signature.args[1:]]  # after `self`
    keywords = [argument.arg for argument in signature.kwonlyargs]
    defaults = dict(zip(reversed(positional), reversed(signature.defaults), strict=False))
    defaults |= {k: v for k, v in zip(keywords, signature.kw_defaults, strict=True) if v}

    called_at, call = _own_call(script, name) or (len(script), None)
    known = _constants([statement.node for statement in script[:called_at]], {})
    passed: dict[str, ast.expr] = {}
    if call:
        caller = script[called_at].node
        if isinstance(caller, ast.FunctionDef):
            known = _constants(caller.body, _constants([s.node for s in script], {}))
        passed = dict(zip(positional, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg:
                passed[keyword.arg] = keyword.value
            else:  # Net(**config)
                with contextlib.suppress(ValueError):
                    passed |= {k: ast.Constant(v) for k, v in _value(keyword.value, known).items()}

    literals, objects = {}, {}
    for argument in dict.fromkeys([*positional, *keywords, *(passed if signature.kwarg else [])]):
        for expression in filter(None, [passed.get(argument), defaults.get(argument)]):
            try:
                literals[argument] = repr(_value(expression, known))
                break
            except ValueError:
                if expression is passed.get(argument):
                    objects[argument] = expression
        if argument not in defaults:
            literals.setdefault(argument, "")
    return Constructor(literals, objects, called_at)


def _method(node: ast.ClassDef, name: str) -> ast.FunctionDef | None:
    return next((m for m in node.body if isinstance(m, ast.FunctionDef) and m.name == name), None)


def _signature(classes: dict[str, ast.ClassDef], name: str) -> ast.arguments:
    if method := _method(classes[name], "__init__"):
        return method.args
    others = {key: node for key, node in classes.items() if key != name}
    parent = next((base for base in map(dotted, classes[name].bases) if base in others), None)
    if parent:
        return _signature(others, parent)
    return ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])


def _own_call(script: list[Statement], name: str) -> tuple[int, ast.Call] | None:
    """Where the script first makes the model, outside any class."""
    defined = max(i for i, s in enumerate(script) if getattr(s.node, "name", "") == name)
    for index, statement in enumerate(script):
        runs_later = isinstance(statement.node, ast.FunctionDef)
        if not isinstance(statement.node, ast.ClassDef) and (index > defined or runs_later):
            for node in ast.walk(statement.node):
                if isinstance(node, ast.Call) and dotted(node.func) == name:
                    return index, node
    return None


def _constants(body: list[ast.stmt], known: dict[str, Any]) -> dict[str, Any]:
    """The names that plain assignments give literal values, in order."""
    for node in body:
        values = {}
        with contextlib.suppress(ValueError):
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    values = {name: _value(value, known)}
                case ast.Assign([ast.Tuple(names)], ast.Tuple() as value):
                    values = dict(zip(map(dotted, names), _value(value, known), strict=True))
        if not isinstance(node, ast.ClassDef | ast.FunctionDef):  # anything else may change them
            for part in ast.walk(node):
                if isinstance(getattr(part, "ctx", None), ast.Store):
                    known.pop(dotted(getattr(part, "value", part)), None)
                elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
                    known.pop(dotted(part.value.func).rpartition(".")[0], None)
        known |= values
    return known


def _value(node: ast.expr | None, known: dict[str, Any]) -> Any:
    """Work out literals, known names and arithmetic on them. Anything else is a ValueError."""
    try:
        match node:
            case ast.Name(name):
                return known[name]
            case ast.Constant(value):
                return value
            case ast.BinOp(left, op, right):
                return OPERATORS[type(op)](_value(left, known), _value(right, known))
            case ast.Subscript(container, key):
                return _value(container, known)[_value(key, known)]
            case ast.List(items) | ast.Tuple(items):
                kind = list if isinstance(node, ast.List) else tuple
                return kind(_value(item, known) for item in items)
            case ast.Dict(keys, items):
                pairs = zip(keys, items, strict=True)
                return {_value(key, known): _value(item, known) for key, item in pairs}
        return ast.literal_eval(node or "")
    except (LookupError, TypeError, ArithmeticError, SyntaxError) as error:
        raise ValueError from error
