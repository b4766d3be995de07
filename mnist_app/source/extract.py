"""Cut from a script, and the files it imports, just the statements that one model needs."""

import ast
import builtins
import copy
import re
from collections.abc import Iterator
from difflib import get_close_matches

from mnist_app.source import kinds, names
from mnist_app.source.harmless import is_harmless
from mnist_app.source.scope import Meaning, Scope, imported
from mnist_app.source.script import SourceError
from mnist_app.source.statements import Statement
from mnist_app.source.usual import usual_value

# Methods that Python or PyTorch calls, though the learner's code never names them.
CALLED_BY_OTHERS = re.compile(
    r"__\w+__|\w*(forward|state_dict|extra_state)\w*|backward|setup_context|right_inverse"
    r"|reset_parameters|_apply|_make_layer"
)
ANY_METHOD = "*"  # is mentioned by `getattr(self, name)`


class Extract:
    """Collects statements, following each name that they read back to its sources."""

    def __init__(self, built_at: Scope, assuming: bool = True):
        """`built_at` is where the script makes the model; later statements came too late."""
        self.built_at, self.assuming = built_at, assuming
        self.assumed: dict[Statement, str] = {}  # those that take work, and what stands in for each
        self.scopes = {built_at.file: built_at}  # every file that is needed
        self.kept: dict[Statement, set[str]] = {}  # and the references that each was kept for
        self.mentioned: set[str] = set()  # every name and attribute in what is kept
        self.uncalled: dict[ast.FunctionDef, Scope] = {}  # methods that nothing mentions yet
        self.unread: dict[tuple[str, str], list[Scope]] = {}  # and likewise `args.data = ...`

    def add(self, reference: str, scope: Scope) -> None:
        """Keep whatever gives a name, such as "HIDDEN" or "layers.Block", its value here."""
        self._need(reference, scope)
        while True:
            methods = [method for method in self.uncalled if self._is_called(method)]
            settings = [(owner, name) for owner, name in self.unread if name in self.mentioned]
            if not methods and not settings:
                return
            for method in methods:
                self._read(method, self.uncalled.pop(method))
            for owner, name in settings:
                for source in self.unread.pop((owner, name)):
                    self._keep(source, owner)

    def _need(self, reference: str, scope: Scope) -> None:
        name = reference.partition(".")[0]
        sources = scope.sources(name)
        if not sources and not hasattr(builtins, name):
            later = [s for s in scope.positions(scope.position) if name in s.statement.binds]
            sources = _star_sources(reference, scope) or later[:1]
        for source in sources:
            attribute = source.statement.attribute
            if attribute and (source.statement.is_flag or not is_harmless(source)):
                self.unread.setdefault(attribute, []).append(source)
            elif self._can_assume(name, source):
                self.assumed[source.statement] = f"{name} = {usual_value(name)}"
                self.kept[source.statement] = {name}
            else:
                self._keep(source, reference)

    def _can_assume(self, name: str, source: Scope) -> bool:
        """Whether it is like `num_classes = len(dataset.classes)`."""
        is_plain = name in dict(kinds.assignments(source.statement.node))
        # A bare `classes` or `features` is more often a list than a number.
        is_known = bool(usual_value(name)) and ("_" in name or name.lower() == "device")
        return self.assuming and is_plain and is_known and not can_keep(name, source.after)

    def _keep(self, scope: Scope, reference: str) -> None:
        statement, name = scope.statement, reference.partition(".")[0]
        is_new = statement not in self.kept
        if reference in self.kept.setdefault(statement, set()):
            return
        self.kept[statement].add(reference)
        if is_new and not is_harmless(scope):
            raise SourceError(
                statement.place,
                f"The model needs `{name}`, but this line may do more than set a constant, so it "
                f"is not run. Give `{name}` a plain value, or make it a constructor argument.",
            )
        for target in imported(statement.node, reference):
            self._follow(target, scope)
        node = statement.node
        if is_new and isinstance(node, ast.ClassDef):
            methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
            self.uncalled |= dict.fromkeys(methods, scope)
            node = copy.copy(node)
            node.body = [part for part in node.body if part not in methods]
        if is_new:
            self._read(node, scope)

    def _read(self, node: ast.stmt, scope: Scope) -> None:
        """Keep what a statement, or one of its methods, reads."""
        self.mentioned.update(_mentions(node))
        own = scope.statement.binds - {r.partition(".")[0] for r in self.kept[scope.statement]}
        for reference, later in names.reads(node):
            if later:
                self._need(reference, self._when_called(scope))
            elif reference.partition(".")[0] not in own:
                self._need(reference, scope)
        inner = [p for p in ast.walk(node) if isinstance(p, names.IMPORTS) and p is not node]
        for reference in filter(None, map(names.dotted, ast.walk(node) if inner else ())):
            for target in (target for part in inner for target in imported(part, reference)):
                self._follow(target, scope)

    def _follow(self, target: str, scope: Scope) -> None:
        """If an imported name lives in one of the learner's files, go on collecting there."""
        files = list(scope.project.files_on_the_way(target))
        scope.project.check_files([end.file for end, _ in files])
        self.scopes = {end.file: end for end, _ in files} | self.scopes
        for end, reference in files[-1:]:
            # A module that is passed around whole could be asked for any of its definitions.
            whole = [s.node.name for s in end.statements if isinstance(s.node, names.DEFINITIONS)]
            for wanted in [reference] if reference else whole:
                self._need(wanted, end)

    def _when_called(self, scope: Scope) -> Scope:
        """Where a function looks up its global names."""
        if scope.file != self.built_at.file:
            return scope.end
        return self.built_at if scope.statement.local else self.built_at.without_locals()

    def _is_called(self, method: ast.FunctionDef) -> bool:
        sets_mode = method.name == "train" and any(a.arg == "mode" for a in method.args.args)
        by_name = {method.name, ANY_METHOD} & self.mentioned
        # The check-up must see a misspelt `forward` to point it out.
        misspelt = get_close_matches(method.name.lower().strip("_"), ["forward", "init"], 1, 0.7)
        return bool(by_name or sets_mode or misspelt or CALLED_BY_OTHERS.fullmatch(method.name))


def can_keep(reference: str, scope: Scope) -> bool:
    """Whether a name gets its value without any work."""
    try:
        Extract(scope, assuming=False).add(reference, scope)
    except SourceError:
        return False
    return True


def _star_sources(reference: str, scope: Scope) -> list[Scope]:
    """The `from ... import *` lines that could explain a name; the learner's own files first."""
    stars, own = scope.star_imports(), []
    for star in stars:
        for target in imported(star.statement.node, reference):
            for end, rest in list(scope.project.files_on_the_way(target))[-1:]:
                own += [star] if end.resolve(rest) != Meaning(rest) else []
    return own[:1] or stars


def _mentions(node: ast.AST) -> Iterator[str]:
    for part in ast.walk(node):
        match part:
            case ast.Attribute(ast.Attribute(attr="weight" | "bias")):
                pass  # `weight.data` has nothing to do with a `--data` flag
            case ast.Name(word) | ast.Attribute(attr=word) | ast.Constant(str(word)):
                yield word
            case ast.Call(ast.Name("getattr"), [ast.Name("self"), *_]):
                yield ANY_METHOD
