"""Recognise a module class, a function that returns a model, and an expression that makes one."""

import ast
import re

from mnist_app.source import names
from mnist_app.source.scope import Meaning, Scope

MODULE_BASE = re.compile(
    r"(.+\.)?(Module|Sequential|LightningModule)|torch(\.nn|vision\.models)\..+"
)
READY_MADE = re.compile(
    r"(.*\bnn\.)(Sequential|(Lazy)?Linear)|torchvision\.models\.[\w.]+|timm\.create_model"
)
MOVES = ("to", "cuda", "cpu", "float", "double", "half", "bfloat16", "type", "train", "eval")
WRAPPERS = ("DataParallel", "DDP", "torch.compile", "jit.script")


def bare(node: ast.expr) -> ast.expr:
    """`Net()`, from `nn.DataParallel(Net()).to(device)`."""
    match node:
        case ast.Call(ast.Attribute(inner, name)) if name in MOVES:
            return bare(inner)
        case ast.Call(function, [inner, *_]) if names.dotted(function).endswith(WRAPPERS):
            return bare(inner)
    return node


def maker(node: ast.expr, scope: Scope) -> Meaning:
    """The class or function whose call gives this expression its value."""
    match bare(node):
        case ast.Call(ast.Attribute(inner, "apply")):
            return maker(inner, scope)
        case ast.Call(function):
            return scope.resolve(names.dotted(function))
    return Meaning("")


def makes_models(meaning: Meaning, seen: frozenset[ast.AST] = frozenset()) -> bool:
    is_ready_made = bool(READY_MADE.fullmatch(meaning.name))
    return is_ready_made or is_module_class(meaning) or returns_a_model(meaning, seen)


def is_module_class(meaning: Meaning) -> bool:
    if not isinstance(meaning.node, ast.ClassDef) or "." in meaning.name:
        return False
    parents = bases(meaning)
    if any(MODULE_BASE.fullmatch(base.name) or is_module_class(base) for base in parents):
        return True
    from_a_library = any("." in base.name and "autograd" not in base.name for base in parents)
    return from_a_library and method(meaning, "forward") is not None


def is_lightning(meaning: Meaning) -> bool:
    return any(b.name.endswith("LightningModule") or is_lightning(b) for b in bases(meaning))


def returns_a_model(meaning: Meaning, seen: frozenset[ast.AST] = frozenset()) -> bool:
    node = meaning.node
    if not (meaning.scope and isinstance(node, ast.FunctionDef)) or node in seen:
        return False
    parts = list(names.body_parts(node))
    returned = [bare(part.value) for part in parts if isinstance(part, ast.Return) and part.value]
    variables = set(map(names.dotted, returned))
    assigned = [value for part in parts for name, value in assignments(part) if name in variables]
    makers = (maker(value, meaning.scope.end) for value in returned + assigned)
    return any(makes_models(found, seen | {node}) for found in makers)


def assignments(node: ast.AST) -> list[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            return [(name, value)]
    return []


def bases(meaning: Meaning) -> list[Meaning]:
    if meaning.scope and isinstance(node := meaning.node, ast.ClassDef):
        return [meaning.scope.resolve(names.dotted(base)) for base in node.bases]
    return []


def method(meaning: Meaning, name: str) -> ast.FunctionDef | None:
    body = meaning.node.body if isinstance(meaning.node, ast.ClassDef) else []
    return next((m for m in body if isinstance(m, ast.FunctionDef) and m.name == name), None)
