"""Find the module classes in a script, and what to call their constructors with, by parsing."""

import ast
import contextlib
import re
from dataclasses import dataclass

from mnist_app.custom.source import constants
from mnist_app.custom.source.script import Statement, dotted, full_name

MODULE_BASE = re.compile(
    r"(.+\.)?(Module|Sequential|LightningModule)|torch(\.nn|vision\.models)\..+"
)
HELPER_NAME = re.compile(r".*(Block|Layer)\d*")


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
        if own_call([s for s in script if s not in factories], name):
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

    called_at, call = own_call(script, name) or (len(script), None)
    known = constants.assigned_in([statement.node for statement in script[:called_at]], {})
    passed: dict[str, ast.expr] = {}
    if call:
        caller = script[called_at].node
        if isinstance(caller, ast.FunctionDef):
            known = constants.assigned_in(
                caller.body, constants.assigned_in([s.node for s in script], {})
            )
        known |= constants.flag_defaults(script)
        passed = dict(zip(positional, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg:
                passed[keyword.arg] = keyword.value
            else:  # Net(**config)
                with contextlib.suppress(ValueError):
                    passed |= {
                        k: ast.Constant(v)
                        for k, v in constants.value_of(keyword.value, known).items()
                    }

    literals, objects = {}, {}
    for argument in dict.fromkeys([*positional, *keywords, *(passed if signature.kwarg else [])]):
        for expression in filter(None, [passed.get(argument), defaults.get(argument)]):
            try:
                literals[argument] = repr(constants.value_of(expression, known))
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


def own_call(script: list[Statement], name: str) -> tuple[int, ast.Call] | None:
    """Where the script first makes the model, outside any class."""
    defined = max(i for i, s in enumerate(script) if getattr(s.node, "name", "") == name)
    for index, statement in enumerate(script):
        runs_later = isinstance(statement.node, ast.FunctionDef)
        if not isinstance(statement.node, ast.ClassDef) and (index > defined or runs_later):
            for node in ast.walk(statement.node):
                if isinstance(node, ast.Call) and dotted(node.func) == name:
                    return index, node
    return None
