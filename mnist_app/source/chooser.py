"""List a script's whole models, leaving out their building blocks and other helpers."""

import ast
import re

from mnist_app.source import calls, kinds, names, variables
from mnist_app.source.scope import Meaning, Scope

HELPER_NAME = re.compile(r".*(Block|Layer)\d*")
LAYER = re.compile(r".*\bnn\.(?!Module$|.*Loss$)[A-Z].*|(torchvision\.models|timm)\..+")


def model_names(end: Scope) -> list[str]:
    """Classes come first, then functions, then variables."""
    meanings = {name: end.resolve(name) for name in _defined_or_called(end)}
    classes = {name: m for name, m in meanings.items() if kinds.is_module_class(m)}
    functions = {name: m for name, m in meanings.items() if kinds.returns_a_model(m)}
    assigned = variables.assigned_models(end)
    loose = {n: a for n, a in assigned.items() if kinds.READY_MADE.fullmatch(a.maker.name)}

    # A part is what another model is made from. But where a function or a Lightning module adds
    # no layer of its own, it only wraps the real model.
    users = [m for m in classes.values() if _has_layers(m) or not kinds.is_lightning(m)]
    users += filter(_has_layers, functions.values())
    parts = {name for user in users for name in _uses(user)}
    parts |= {name for function in parts & functions.keys() for name in _uses(functions[function])}
    parts |= {read.reference for a in loose.values() for read in names.reads(a.node)}
    parts -= {a.maker.name for name, a in assigned.items() if name not in parts}

    bases = [base.node for meaning in classes.values() for base in kinds.bases(meaning)]
    whole = [n for n, m in classes.items() if n not in parts and not _is_helper(end, n, m, bases)]
    whole.sort(key=lambda name: kinds.is_lightning(classes[name]))
    whole += [n for n, m in functions.items() if n not in parts and (_has_layers(m) or not whole)]

    factories = [meaning.node for meaning in functions.values()]
    own = [
        n for n, a in loose.items() if n not in parts and a.scope.statement.node not in factories
    ]
    networks = [name for name in own if not loose[name].maker.name.endswith("Linear")]
    return [*whole, *networks] or own or list(classes)  # a lone `nn.Linear` may be just a demo


def optimised(end: Scope) -> set[str]:
    """The variables whose parameters reach an optimiser, and whatever made each."""
    owners = set()
    for node in (statement.node for statement in end.statements):
        called = (c for c in _calls(node) if ".optim." in end.resolve(names.dotted(c.func)).name)
        parts = (part for call in called for part in ast.walk(call))
        found = {names.root(p) for p in parts if names.dotted(p).endswith("parameters")}
        if isinstance(node, ast.FunctionDef):  # as in `def train(model):`
            parameters = names.parameters(node)
            for call in (c for statement in end.statements for c in _calls(statement.node)):
                if names.dotted(call.func) == node.name:
                    passed = names.passed(parameters, call)
                    owners |= {names.root(passed[name]) for name in found & passed.keys()}
            found -= set(parameters)
        owners |= found
    return owners | {made.maker.name for made in variables.assignments(end) if made.name in owners}


def _calls(node: ast.AST) -> list[ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Call)]


def _is_helper(end: Scope, name: str, meaning: Meaning, bases: list[ast.stmt | None]) -> bool:
    forward = kinds.method(meaning, "forward")
    if forward is None and meaning.node in bases:
        return True  # a base class
    if forward and len(forward.args.args) - len(forward.args.defaults) > 2:
        return True  # a loss, say
    is_plain = all(base.name.endswith(".Module") for base in kinds.bases(meaning))
    has_own_parts = any(isinstance(used.node, names.DEFINITIONS) for used in _used(meaning))
    if is_plain and not has_own_parts and not _has_layers(meaning):
        return True  # it has nothing to learn, as `Lambda` or `Flatten`
    return (
        bool(HELPER_NAME.fullmatch(name)) and "" in calls.arguments_of(end, name).literals.values()
    )


def _defined_or_called(end: Scope) -> list[str]:
    """What the script calls may come from the learner's other files."""
    defined = [s.node.name for s in end.statements if isinstance(s.node, names.DEFINITIONS)]
    called = [names.dotted(call.func) for s in end.statements for call in _calls(s.node)]
    return [name for name in dict.fromkeys([*defined, *called]) if name.isidentifier()]


def _uses(meaning: Meaning) -> set[str]:
    """The names that a definition reads, apart from its own and its bases'."""
    node = meaning.node
    parts = node.body if isinstance(node, ast.ClassDef) else filter(None, [node])
    return {read.reference for part in parts for read in names.reads(part)} - {meaning.name}


def _used(meaning: Meaning) -> list[Meaning]:
    return [meaning.scope.end.resolve(name) for name in _uses(meaning) if meaning.scope]


def _has_layers(meaning: Meaning) -> bool:
    return any(LAYER.fullmatch(used.name) for used in _used(meaning))
