"""List a script's whole models, leaving out their building blocks and other helpers."""

import ast
import re

from mnist_app.custom.source import calls, kinds, names, variables
from mnist_app.custom.source.scope import Meaning, Scope

HELPER_NAME = re.compile(r".*(Block|Layer)\d*")
LAYER = re.compile(r"(.*\bnn\.)(?!Module$|.*Loss$)[A-Z].*|torchvision\.models\..+|timm\..+")


def model_names(end: Scope) -> list[str]:
    """Classes come first, then functions, then variables."""
    meanings = {name: end.resolve(name) for name in _callable_names(end)}
    classes = [name for name, meaning in meanings.items() if kinds.is_module_class(meaning)]
    functions = [name for name, meaning in meanings.items() if kinds.returns_a_model(meaning)]
    made = {name: found[1] for name, found in variables.assigned_models(end).items()}

    # A part is whatever another model is made from. A Lightning module that only wraps a
    # network is not made from it in that sense: the network is the model.
    wrappers = [name for name in classes if _only_wraps(meanings[name])]
    users = [meanings[name].node for name in classes if name not in wrappers]
    users += [meanings[name].node for name in functions if _has_layers(meanings[name])]
    parts = {name for user in users if user for name in _uses(user) - names.binds(user)}
    parts |= {name for f in functions if f in parts for name in _uses(meanings[f].node)}
    ready_made = {
        n: node for n, node in made.items() if kinds.READY_MADE.fullmatch(_maker(node, end))
    }
    parts |= {part for name, node in ready_made.items() for part in _uses(node) - {name}}
    in_factories = {
        n for f in functions for part in ast.walk(meanings[f].node) for n in names.binds(part)
    }  # type: ignore[arg-type]
    made_alone = {_maker(node, end) for name, node in made.items() if name not in parts}

    def is_helper(name: str) -> bool:
        meaning = meanings[name]
        bases = kinds.bases(meaning)
        forward = kinds.methods(meaning.node).get("forward")  # type: ignore[arg-type]
        if forward is None and any(meaning in kinds.bases(meanings[c]) for c in classes):
            return True  # a base class
        if forward and len(forward.args.args) - len(forward.args.defaults) > 2:
            return True  # a loss, say
        if all(base.name.endswith(".Module") for base in bases) and not _uses_models(meaning):
            return True  # it has nothing to learn, as `Lambda` or `Flatten`
        lacks_values = "" in calls.arguments_of(end, name).literals.values()
        is_part = name in parts or (lacks_values and bool(HELPER_NAME.fullmatch(name)))
        return is_part and meaning.name not in made_alone

    whole = sorted((c for c in classes if not is_helper(c)), key=wrappers.__contains__)
    others = [f for f in functions if f not in parts and (_has_layers(meanings[f]) or not whole)]
    loose = [name for name in ready_made if name not in parts | in_factories]
    networks = [name for name in loose if not _maker(made[name], end).endswith("Linear")]
    return [*whole, *others, *networks] or loose or classes


def _callable_names(end: Scope) -> list[str]:
    """What the script defines, and what it calls from the learner's other files."""
    defined = [s.node.name for s in end.statements if isinstance(s.node, names.DEFINITIONS)]
    nodes = (node for statement in end.statements for node in ast.walk(statement.node))
    called = {
        n.func.id: None for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)
    }
    return list(dict.fromkeys([*defined, *called]))


def _uses(node: ast.AST | None) -> set[str]:
    """The names that it reads, apart from a class's bases."""
    bodies = node.body if isinstance(node, ast.ClassDef) else filter(None, [node])
    return {read.reference for body in bodies for read in names.reads(body)}


def _maker(assignment: ast.Assign | ast.AnnAssign, end: Scope) -> str:
    value = kinds.bare(kinds.assignments(assignment)[0][1])
    while isinstance(value, ast.Call) and not names.dotted(value.func):  # `Net().apply(init)`
        value = getattr(value.func, "value", value.func)
    return end.resolve(names.dotted(getattr(value, "func", value))).name


def _used(meaning: Meaning) -> list[Meaning]:
    return [meaning.scope.end.resolve(name) for name in _uses(meaning.node) if meaning.scope]


def _has_layers(meaning: Meaning) -> bool:
    return any(LAYER.fullmatch(used.name) for used in _used(meaning))


def _uses_models(meaning: Meaning) -> bool:
    own = [used for used in _used(meaning) if used.node is not meaning.node]
    return _has_layers(meaning) or any(isinstance(used.node, names.DEFINITIONS) for used in own)


def _only_wraps(meaning: Meaning) -> bool:
    return kinds.is_lightning(meaning) and not _has_layers(meaning)
