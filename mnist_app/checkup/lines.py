"""Find the learner's own line behind a stack frame, an error, a layer or a weight."""

import functools
import inspect
import linecache
import re
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.utils.weak import WeakIdKeyDictionary

from mnist_app import paths
from mnist_app.findings import Place
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.importer import TRACEBACK_PREFIX

Line = tuple[str, int]  # a file as Python names it, and a line in it
Origin = FrameType | BaseException | None  # where a stack ends; None for the one that is running
LIBRARIES = (sysconfig.get_path("stdlib"), str(paths.PACKAGE), str(Path(torch.__file__).parents[1]))
CELL = re.compile(r"(.+\.ipynb)#(\d+)")  # the file name to compile a saved notebook's cell under


@functools.cache
def is_library(file: str) -> bool:
    is_installed = "site-packages" in Path(file).parts or file.startswith("<frozen")
    return is_installed or any(map(Path(file).is_relative_to, LIBRARIES))


def stack(origin: Origin = None) -> Iterator[tuple[FrameType, int]]:
    """Each frame with its line, innermost first."""
    if isinstance(origin, BaseException):
        return reversed(list(traceback.walk_tb(origin.__traceback__)))
    return traceback.walk_stack(origin or inspect.currentframe())


def learners_line() -> Line:
    """The line of theirs that is running now. It is quick enough to ask at every step."""
    frame: Any = inspect.currentframe()
    while frame.f_back and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def place_of(line: Line) -> Place:
    """For code that is running. A kernel's cells have no name that would mean anything."""
    file, number = line
    code = linecache.getline(file, number).strip()
    if cell := CELL.fullmatch(file):
        return Place(Path(cell[1]).name, number, int(cell[2]), code)
    is_file = Path(file).is_file() and "ipykernel" not in file
    return Place(Path(file).name if is_file else "", number, None, code)


class LiveSource:
    """The files or notebook cells that define a live model's own `forward` methods."""

    def __init__(self, model: nn.Module):
        own = (type(layer).forward for layer in model.modules() if not is_pytorchs(layer))
        self.files = {method.__code__.co_filename for method in own if hasattr(method, "__code__")}
        self.text = "".join(line for file in self.files for line in linecache.getlines(file))
        self.home = Place(type(model).__name__, 0)  # the place to name if no line is more to blame

    def at(self, line: Line) -> Place | None:
        return place_of(line) if line[0] in self.files else None


class BlueprintSource:
    def __init__(self, blueprint: Blueprint):
        self.text = "\n".join([*blueprint.files.values(), *blueprint.arguments.values()])
        self.places = {  # a stored run's lines are simply its own
            file: blueprint.places.get(file)
            or [Place(file, number + 1) for number in range(text.count("\n") + 1)]
            for file, text in blueprint.files.items()
        }
        self.lines = [
            pair
            for file, text in blueprint.files.items()
            for pair in zip(text.split("\n"), self.places[file], strict=False)
        ]
        header = rf"(class|def) {blueprint.class_name}\b"
        self.home = self.find(header) or Place(f"{blueprint.main}.py", 1)

    def at(self, line: Line) -> Place | None:
        """None if that code is a library's."""
        file, number = line
        if not file.startswith(TRACEBACK_PREFIX):
            return None
        return self.places[file.removeprefix(TRACEBACK_PREFIX)][number - 1]

    def code_at(self, place: Place) -> str:
        return next((text.strip() for text, its_place in self.lines if its_place == place), "")

    def find(self, pattern: str, after: str = "") -> Place | None:
        """The first line that starts with `pattern`, looking from a line like `after` on."""
        start = next((i for i, (text, _) in enumerate(self.lines) if re.match(after, text)), 0)
        lines = self.lines[start:] + self.lines[:start]
        return next((place for text, place in lines if re.match(pattern, text)), None)


class Lines:
    def __init__(self, source: BlueprintSource | LiveSource, script: str = ""):
        self.source, self.script = source, script
        # The place of each layer and weight. A layer's own `__hash__` may need it to be finished.
        self.made = WeakIdKeyDictionary()

    def innermost(self, origin: Origin = None) -> Place | None:
        for frame, line in stack(origin):
            if place := self.source.at((frame.f_code.co_filename, line)):
                return place
            # No line calls a layer in a Sequential, so name the line that put it there.
            in_sequential = frame.f_code is nn.Sequential.forward.__code__
            if in_sequential and (place := self.made.get(frame.f_locals.get("module", self))):
                return place
        return None

    def here(self) -> Place:
        return self.innermost() or self.source.home

    def of_error(self, error: BaseException) -> Place:
        return self.innermost(error) or self.source.home

    def of_method(self, method: Callable[..., Any]) -> Place:
        code = getattr(method, "__code__", None)
        place = code and self.source.at((code.co_filename, code.co_firstlineno))
        return place or self.source.home

    @contextmanager
    def noting_weights(
        self, on_weight: Callable[[nn.Parameter], object] = lambda weight: None
    ) -> Iterator[None]:
        def note(layer: nn.Module, name: str, weight: nn.Parameter) -> None:
            self.made.setdefault(weight, self.here())
            on_weight(weight)

        with register_module_parameter_registration_hook(note):
            yield

    def note_layer(self, layer: nn.Module) -> None:
        self.made[layer] = self.here()


@contextmanager
def on_new_layer(see: Callable[[nn.Module], object]) -> Iterator[None]:
    """PyTorch has no hook for a layer being made, so this stands in for its `__init__`.

    The layer is only half built, so `see` must not hash, print or compare it.
    """
    original = nn.Module.__init__

    @functools.wraps(original)
    def make(layer: nn.Module, *args: Any, **kwargs: Any) -> None:
        original(layer, *args, **kwargs)
        see(layer)

    nn.Module.__init__ = make  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        nn.Module.__init__ = original  # type: ignore[method-assign]


def path_of(name: str) -> str:
    """A layer as Python reaches it: `model.features[3]` for "features.3"."""
    return re.sub(r"\.(\d+)\b", r"[\1]", f"model.{name}".rstrip("."))


def is_pytorchs(layer: nn.Module) -> bool:
    return type(layer).__module__.startswith("torch.")
