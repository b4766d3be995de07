"""Run a blueprint's source: privately, and for one device."""

import ast
import builtins
import importlib.util
import re
import sys
import threading
from types import ModuleType
from typing import Any

TRACEBACK_PREFIX = "<source>/"  # marks a blueprint's files in stack frames
MODULE_PREFIX = "blueprint."  # and this, the `__module__` of what they define
GPU_NAME = re.compile(r"(cuda|mps)(:\d+)?")

_PARSING = threading.RLock()  # in some Python releases, two parses at once can raise SystemError
_RUNNING = threading.RLock()


def parse(text: str) -> ast.Module:
    with _PARSING:
        return ast.parse(text)


def literal(text: str) -> Any:
    with _PARSING:
        return ast.literal_eval(text)


class Importer:
    """Imports a blueprint's files from one another.

    Python caches modules by name, so two runs that each have a `layers.py` would otherwise
    get the same one.
    """

    def __init__(self, files: dict[str, str], device: str):
        self.files, self.device = files, device
        self.modules: dict[str, ModuleType] = {}

    def has(self, name: str) -> bool:
        path = name.replace(".", "/")
        return any(file == f"{path}.py" or file.startswith(f"{path}/") for file in self.files)

    def value(self, text: str) -> Any:
        """A constructor argument, which may name a GPU too."""
        return self.device if GPU_NAME.fullmatch(text.strip("'")) else literal(text)

    def load(self, name: str) -> ModuleType:
        parent, _, child = name.rpartition(".")
        package = self.load(parent) if parent else None
        if name in self.modules:
            return self.modules[name]
        module = self.modules[name] = ModuleType(MODULE_PREFIX + name)
        file = name.replace(".", "/") + ".py"
        if file not in self.files:
            file, parent = name.replace(".", "/") + "/__init__.py", name
        hooks = {**vars(builtins), "__import__": self.import_statement}
        vars(module).update(__builtins__=hooks, __package__=parent, __file__=file)
        tree = OneDevice(self.device).visit(parse(self.files.get(file, "")))
        code = compile(ast.fix_missing_locations(tree), TRACEBACK_PREFIX + file, "exec")
        with _RUNNING:  # @dataclass looks its module up in sys.modules
            sys.modules[module.__name__] = module
            try:
                exec(code, vars(module))
            finally:
                del sys.modules[module.__name__]
        if package:
            setattr(package, child, module)
        return module

    def import_statement(
        self, name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level:
            name = importlib.util.resolve_name("." * level + name, scope["__package__"])
        if not self.has(name):
            return builtins.__import__(name, scope, local, fromlist)
        module = self.load(name)
        for child in fromlist or ():
            if self.has(f"{name}.{child}"):
                self.load(f"{name}.{child}")
        return module if fromlist else self.load(name.partition(".")[0])


class OneDevice(ast.NodeTransformer):
    """Makes "the GPU" in a tutorial's source mean the device that its model is on.

    Tutorials pick a `device` by asking `torch.cuda.is_available()`, and make tensors there. But
    here one model trains on the GPU, and is checked and drawn for on the CPU.
    """

    def __init__(self, device: str):
        self.device = device

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node.func:
            case ast.Attribute(owner, "is_available"):
                if ast.unparse(owner).endswith(("cuda", "mps", "accelerator")):
                    return ast.copy_location(ast.Constant(self.device != "cpu"), node)
            case ast.Attribute(_, "cuda") as method:
                method.attr, node.args, node.keywords = "to", [ast.Constant(self.device)], []
        self.generic_visit(node)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if isinstance(node.value, str) and GPU_NAME.fullmatch(node.value):
            node.value = self.device
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        return node  # `device.type == "cuda"` only asks
