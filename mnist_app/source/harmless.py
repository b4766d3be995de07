"""Tell a constant, such as `SIZE = 28 * 28`, from work, such as a download or a training loop.

This keeps a script's work from running by accident. It is no sandbox: the model itself is the
learner's own code, and runs as they wrote it.
"""

import ast
import re

from mnist_app.source import kinds, names
from mnist_app.source.scope import Scope

FUNCTIONS = re.compile(
    r"abs|all|any|bool|dict|divmod|enumerate|float|getattr|hasattr|int|isinstance|len|list|map|max"
    r"|min|pow|print|range|reversed|round|set|setattr|sorted|str|sum|super|tuple|type|vars|zip"
    r"|\w+Error|(math|collections|copy|dataclasses|enum|itertools|random|typing|numpy\.random)\..+"
    r"|functools\.\w+|types\.SimpleNamespace|argparse\.Namespace|logging\.getLogger"
    r"|os\.(getenv|environ\.get|cpu_count|getcwd|path\.\w+)|pathlib\.Path(\.\w+)?"
    r"|torch\.(nn|cuda|backends|accelerator)\..+|torchvision\.(models|transforms)\..+"
    r"|torch\.(device|Size|\w*Tensor|Generator|autograd\.Variable|no_grad|manual_seed|from_numpy)"
    r"|(torch|numpy)\.(arange|array|cat|exp|eye|full|linspace|log|ones|prod|sqrt|stack|tensor"
    r"|zeros|empty|rand\w*|as_tensor|ceil|floor)"
)
METHODS = re.compile(
    r"copy|clone|float|format|get|items|join|keys|lower|upper|startswith|endswith|find|repeat"
    r"|reshape|split|to|cpu|cuda|unsqueeze|values|view|size|permutation|manual_seed|__init__"
    r"|double|train|eval|(named_)?(modules|children|parameters)|" + names.ALTERS_OWNER.pattern
)


def is_harmless(scope: Scope) -> bool:
    """Whether the statement here only makes values and layers."""
    return _only_plain_calls(scope.statement.node, scope, set())


def _only_plain_calls(node: ast.AST, scope: Scope, seen: set[ast.AST]) -> bool:
    return not any(
        isinstance(part, ast.While)
        or _is_command_line(part, scope)
        or (isinstance(part, ast.Call) and not _is_plain(part, scope, seen))
        for part in names.own_parts(node)
    )


def _is_command_line(node: ast.AST, scope: Scope) -> bool:
    """It is another whenever the run is opened again."""
    name = names.dotted(node) if isinstance(node, ast.Name | ast.Attribute) else ""
    return name.endswith("argv") and scope.resolve(name).name == "sys.argv"


def _is_plain(call: ast.Call, scope: Scope, seen: set[ast.AST]) -> bool:
    meaning = scope.resolve(names.dotted(call.func))
    node = meaning.node
    if FUNCTIONS.fullmatch(meaning.name) or kinds.makes_models(meaning) or node in seen:
        return True
    if meaning.scope and isinstance(node, names.DEFINITIONS) and "." not in meaning.name:
        seen.add(node)
        body = node.body
        if isinstance(node, ast.ClassDef):  # `__init__` and a dataclass's `__post_init__` run too
            methods = [m for m in body if isinstance(m, ast.FunctionDef) and "init__" in m.name]
            body = [*body, *(part for method in methods for part in method.body)]
        return all(_only_plain_calls(part, meaning.scope.end, seen) for part in body)

    # `requests.get` is not a dict's `get`.
    name = names.root(call.func)
    from_a_library = names.dotted(call.func) and not node and scope.sources(name)
    is_method = isinstance(call.func, ast.Attribute) and METHODS.fullmatch(call.func.attr)
    return bool(is_method and not from_a_library)
