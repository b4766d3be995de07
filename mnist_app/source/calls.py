"""Find what to call a class or a function with, from the script's own call of it."""

import ast
import contextlib
from dataclasses import dataclass

from mnist_app.findings import Place
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS
from mnist_app.source import kinds, names
from mnist_app.source.constants import value_of
from mnist_app.source.extract import can_keep
from mnist_app.source.scope import Meaning, Scope
from mnist_app.source.usual import usual_value


@dataclass(frozen=True)
class Arguments:
    literals: dict[str, str]  # argument to Python literal, or to "" if the file gives no value
    has_objects: bool  # others, such as a block class, are set by the statement before `scope`
    scope: Scope  # where the script makes the model; its end, if it never does
    place: Place


def own_call(end: Scope, name: str) -> tuple[Scope, ast.Call] | None:
    """Where the script first calls the name's last definition, outside any class."""
    definition = end.resolve(name).node
    for scope in end.positions():
        node = scope.statement.node
        if node is not definition and not isinstance(node, ast.ClassDef):
            for call in ast.walk(node):
                if isinstance(call, ast.Call) and names.dotted(call.func) == name:
                    inside = scope.entering(call)
                    if inside.resolve(name).node is definition:
                        return inside, call
    return None


def arguments_of(end: Scope, name: str) -> Arguments:
    scope, call = own_call(end, name) or (end, None)
    if call:
        place = Place(scope.statement.place.file, call.lineno, scope.statement.place.cell)
    else:
        place = (end.sources(name) or end.star_imports())[0].statement.place
    function, defined = _signature(end.resolve(name))
    if function is None or defined is None:
        return Arguments({}, False, scope, place)

    parameters = names.parameters(function, is_method=function.name == "__init__")
    defaults = names.defaults(function)
    passed = names.passed(parameters, _unpacked(call, scope)) if call else {}
    literals, objects = {}, {}
    for argument in dict.fromkeys([*parameters, *(passed if function.args.kwarg else [])]):
        given = passed.get(argument)
        value = _literal(given, scope)
        if given and not value and can_keep(OBJECT_ARGUMENTS, _holding({argument: given}, scope)):
            objects[argument] = given
        elif value := value or _literal(defaults.get(argument), defined):
            literals[argument] = value
        elif argument not in defaults:
            literals[argument] = usual_value(argument)
    return Arguments(literals, bool(objects), _holding(objects, scope) if objects else scope, place)


def _signature(meaning: Meaning) -> tuple[ast.FunctionDef | None, Scope | None]:
    """The function that takes the arguments, and where it is defined."""
    if isinstance(meaning.node, ast.FunctionDef):
        return meaning.node, meaning.scope
    if method := kinds.method(meaning, "__init__"):
        return method, meaning.scope
    return next(filter(all, map(_signature, kinds.bases(meaning))), (None, None))


def _literal(node: ast.expr | None, scope: Scope) -> str:
    try:
        return repr(value_of(node, scope))
    except ValueError:
        return ""


def _unpacked(call: ast.Call, scope: Scope) -> ast.Call:
    """`Net(784, hidden=64)`, from `Net(*sizes, **config)`."""
    args: list[ast.expr] = []
    keywords = [keyword for keyword in call.keywords if keyword.arg]
    with contextlib.suppress(ValueError, TypeError):
        for node in call.args:
            if isinstance(node, ast.Starred):
                args += map(ast.Constant, value_of(node.value, scope))
            else:
                args.append(node)
    with contextlib.suppress(ValueError, TypeError):
        for config in (value_of(k.value, scope) for k in call.keywords if not k.arg):
            keywords += [ast.keyword(key, ast.Constant(config[key])) for key in config]
    return ast.Call(call.func, args, keywords)


def _holding(objects: dict[str, ast.expr], scope: Scope) -> Scope:
    """Just after a statement that keeps these objects, put in place of the script's call."""
    items = ", ".join(f"{name!r}: {ast.unparse(value)}" for name, value in objects.items())
    return scope.putting([scope.statement.rewritten(f"{OBJECT_ARGUMENTS} = {{{items}}}")]).after
