"""A model before it is built: source text, a class name and constructor arguments."""

import ast
import builtins
import functools
import importlib.util
import sys
import threading
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from torch import nn

# Constructor arguments that are objects, not literals, are kept in the source under this name.
OBJECT_ARGUMENTS = "OBJECT_ARGUMENTS"
TRACEBACK_PREFIX = "<source>/"  # marks a blueprint's files in stack frames


@dataclass(frozen=True)
class Place:
    """A line in the learner's own file, or in a cell of their notebook."""

    file: str
    line: int
    cell: int | None = None

    def __str__(self) -> str:
        return f"{self.file}, {f'cell {self.cell}, ' if self.cell else ''}line {self.line}"


@dataclass(frozen=True)
class Blueprint:
    class_name: str
    main: str  # the module that defines the class: "my_net" for my_net.py
    files: dict[str, str]  # relative path to text: that module and the neighbours it imports
    arguments: dict[str, str]  # name to Python literal; JSON would turn tuples into lists
    places: dict[str, list[Place]] = field(default_factory=dict)  # where each line came from

    def constructor(self) -> functools.partial[nn.Module]:
        """Run the source, and return the class with its arguments filled in."""
        main = _Importer(self.files).load(self.main)
        objects = getattr(main, OBJECT_ARGUMENTS, {})
        literals = {name: ast.literal_eval(text) for name, text in self.arguments.items()}
        return functools.partial(getattr(main, self.class_name), **objects, **literals)

    def build(self) -> nn.Module:
        return self.constructor()()


class _Importer:
    """Imports a blueprint's files from one another, privately.

    Python caches modules by name, so two runs that each have a `layers.py` would otherwise
    get the same one.
    """

    lock = threading.RLock()

    def __init__(self, files: dict[str, str]):
        self.files = files
        self.modules: dict[str, ModuleType] = {}

    def has(self, name: str) -> bool:
        path = name.replace(".", "/")
        return any(file == f"{path}.py" or file.startswith(f"{path}/") for file in self.files)

    def load(self, name: str) -> ModuleType:
        parent, _, child = name.rpartition(".")
        package = self.load(parent) if parent else None
        if name in self.modules:
            return self.modules[name]
        module = self.modules[name] = ModuleType(f"blueprint.{name}")
        file = name.replace(".", "/") + ".py"
        if file not in self.files:
            file, parent = name.replace(".", "/") + "/__init__.py", name
        hooks = {**vars(builtins), "__import__": self.import_statement}
        vars(module).update(__builtins__=hooks, __package__=parent)
        code = compile(self.files.get(file, ""), TRACEBACK_PREFIX + file, "exec")
        with self.lock:  # @dataclass looks its module up in sys.modules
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
