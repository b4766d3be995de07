"""Find a model that is a variable, and what its script does to it before training."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mnist_app.source import kinds, names
from mnist_app.source.extract import can_keep
from mnist_app.source.harmless import is_harmless
from mnist_app.source.scope import Meaning, Scope
from mnist_app.source.statements import Statement

TRAINS = re.compile(r"backward|fit(_\w+)?|train(ing)?(_?(model|net|loop|epoch|ch\d+))?")


@dataclass(frozen=True)
class Assignment:
    name: str
    node: ast.AST
    scope: Scope  # at the outermost statement that holds it
    maker: Meaning
    local: bool


@dataclass(frozen=True)
class Variable:
    made: Statement
    scope: Scope  # just after the last change that can be run
    parts: list[str]  # its own name, and those of the layers that it was made from
    changes: list[Statement]  # such as `model.apply(init)`
    left_out: list[Statement]  # changes that take work


def assignments(end: Scope) -> Iterator[Assignment]:
    """Every assignment of a new model, in the order written."""
    for scope in end.positions():
        node = scope.statement.node
        local = isinstance(node, ast.FunctionDef)
        for part in names.body_parts(node) if local else names.own_parts(node):
            for name, value in kinds.assignments(part):
                maker = kinds.maker(value, end if local else scope)
                if kinds.makes_models(maker):
                    yield Assignment(name, part, scope, maker, local)


def assigned_models(end: Scope) -> dict[str, Assignment]:
    """Each name's last assignment. One outside any function counts before those inside."""
    return {found.name: found for found in sorted(assignments(end), key=lambda a: not a.local)}


def changes_to_instances(end: Scope, name: str) -> Iterator[tuple[str, Statement]]:
    """What the script does to each variable that it makes from a class or function."""
    for found in assignments(end):
        through = (
            names.reads(found.maker.node) if isinstance(found.maker.node, ast.FunctionDef) else []
        )
        if found.maker.node is end.resolve(name).node or (name, True) in through:
            result = variable(found)
            applied = [result.made] if ".apply(" in ast.unparse(found.node) else []
            yield from ((found.name, s) for s in applied + result.changes + result.left_out)


def variable(assignment: Assignment) -> Variable:
    """Follow a model from the statement that makes it."""
    name, made = assignment.name, assignment.scope.entering(assignment.node)
    statement = _without_moves(made.statement)
    reads = (made.resolve(read.reference) for read in statement.reads)
    layers = [part.name for part in reads if part.node and _assigns_a_call(part.node)]
    parts = [name, *(layer for layer in layers if layer.isidentifier())]

    scope = replace(made, statements=(*made.statements[: made.position], statement)).end
    changes, left_out = [], []
    for later in _before_training(made):
        extended = scope.putting([later])
        reassigns = name in later.binds and re.search(r"\.apply\(|init", ast.unparse(later.node))
        if changed := [part for part in parts if part in later.changes or reassigns]:
            if is_harmless(extended) and can_keep(changed[0], extended.end):
                scope = extended.end
                changes.append(later)
            else:
                left_out.append(later)
        elif not later.binds.intersection(parts):  # as `model = model.to(device)` does
            scope = extended.end
    return Variable(statement, scope, parts, changes, left_out)


def _before_training(made: Scope) -> Iterator[Statement]:
    for statement in made.statements[made.position + 1 :]:
        for call in names.own_parts(statement.node):
            if isinstance(call, ast.Call):
                name = getattr(call.func, "attr", names.dotted(call.func))
                if TRAINS.fullmatch(name) and not ast.unparse(call).endswith(".train()"):
                    return
        yield statement


def _without_moves(statement: Statement) -> Statement:
    """The app chooses the device and the precision, so `.to(device)` and `.double()` go."""
    for name, value in kinds.assignments(statement.node):
        if (inner := kinds.bare(value)) is not value:
            text = ast.get_source_segment(statement.cell.text, inner)
            indent = "\n" + " " * statement.node.col_offset
            return statement.rewritten(f"{name} = {text}".replace(indent, "\n"))
    return statement


def _assigns_a_call(node: ast.stmt) -> bool:
    return any(isinstance(value, ast.Call) for _, value in kinds.assignments(node))
