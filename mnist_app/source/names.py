"""Which names a piece of Python sets, changes and reads."""

import ast
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (ast.ClassDef, *FUNCTIONS)
IMPORTS = (ast.Import, ast.ImportFrom)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

# Calls that alter the object before the dot, as `sizes.append(64)` and `weight.zero_()` do ...
ALTERS_OWNER = re.compile(
    r"append|extend|insert|pop|remove|reverse|sort|update|setdefault|add|add_module|apply"
    r"|register_(buffer|parameter|module)|\w*[a-z]_|\w*(init|reset)\w*"
)
# ... and calls that alter their first argument, as `nn.init.zeros_(fc.bias)` does.
ALTERS_ARGUMENT = re.compile(r".*(init|xavier|kaiming).*|setattr", re.IGNORECASE)


class Read(NamedTuple):
    reference: str  # such as "nn.functional.relu"
    later: bool  # not until a function is called


def dotted(node: ast.AST) -> str:
    """The text of `nn.functional.relu`, say; empty for anything but names and dots."""
    if isinstance(node, ast.Attribute) and (start := dotted(node.value)):
        return f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def root(node: ast.AST) -> str:
    """The first name in `model.layers[0].weight.mean()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return dotted(node)


def own_parts(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, in the order written, but staying out of functions and classes."""
    yield node
    if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
        for child in ast.iter_child_nodes(node):
            yield from own_parts(child)


def body_parts(function: ast.stmt) -> Iterator[ast.AST]:
    for statement in getattr(function, "body", []):
        yield from own_parts(statement)


def parameters(function: ast.FunctionDef, is_method: bool = False) -> list[str]:
    signature = function.args
    found = [*signature.posonlyargs, *signature.args, *signature.kwonlyargs]
    return [argument.arg for argument in found[is_method:]]


def defaults(function: ast.FunctionDef) -> dict[str, ast.expr]:
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    pairs = [
        *zip(reversed(positional), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    return {argument.arg: default for argument, default in pairs if default}


def passed(parameters: list[str], call: ast.Call) -> dict[str, ast.expr]:
    by_name = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    positional = takewhile(lambda node: not isinstance(node, ast.Starred), call.args)
    return dict(zip(parameters, positional, strict=False)) | by_name


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def binds(node: ast.AST) -> set[str]:
    """The names that it assigns, defines or imports."""
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {bound_name(node)}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, (ast.Lambda, *COMPREHENSIONS)):
        return set()
    caught = {node.name} if isinstance(node, ast.ExceptHandler) and node.name else set()
    return caught.union(*map(binds, ast.iter_child_nodes(node)))


def changes(node: ast.AST) -> set[str]:
    """The names whose objects it alters."""
    changed = set()
    for part in own_parts(node):
        match part:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                changed.add(root(part))
            case ast.Expr(ast.Call(function, arguments)):
                if ALTERS_OWNER.fullmatch(getattr(function, "attr", "")):
                    changed.add(root(function))
                if ALTERS_ARGUMENT.fullmatch(dotted(function)):
                    changed.update(map(root, arguments[:1]))
    for part in own_parts(node):  # `for layer in model.modules():` alters the model through `layer`
        if isinstance(part, ast.For) and binds(part.target) & changed:
            changed |= {read.reference.partition(".")[0] for read in reads(part.iter)}
    return changed


def reads(node: ast.AST, local: frozenset[str] = frozenset(), later: bool = False) -> list[Read]:
    """The dotted names that it needs from outside itself."""
    if reference := dotted(node):
        is_set = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        return [] if is_set or root(node) in local else [Read(reference, later)]

    found, children = [], list(ast.iter_child_nodes(node))
    if isinstance(node, ast.AugAssign) and root(node.target) not in local:
        found = [Read(root(node.target), later)]
    elif isinstance(node, COMPREHENSIONS):
        found = reads(node.generators[0].iter, local, later)
        local = local.union(*(binds(generator.target) for generator in node.generators))
    elif isinstance(node, (*FUNCTIONS, ast.Lambda)):
        body = node.body if isinstance(node.body, list) else [node.body]
        inside = local | _locals(node)
        found = [read for part in body for read in reads(part, inside, later=True)]
        children = [child for child in children if child not in body]
    elif isinstance(node, ast.ClassDef):
        inside = local
        for part in node.body:  # methods do not see the class's own variables
            found += reads(part, local if isinstance(part, FUNCTIONS) else inside, later)
            inside |= binds(part)
        children = [child for child in children if child not in node.body]
    return found + [read for child in children for read in reads(child, local, later)]


def _locals(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    names = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)}
    names = names.union(*map(binds, ast.iter_child_nodes(function)))
    return names - {n for g in ast.walk(function) if isinstance(g, ast.Global) for n in g.names}
