"""Find the learner's own line behind a stack frame, a layer or a weight."""

import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, Protocol

from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.utils.weak import WeakIdKeyDictionary

from mnist_app.findings import Place
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.importer import TRACEBACK_PREFIX


class Source(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def home(self) -> Place:
        """The place to name when no line is more to blame."""

    def at(self, code: CodeType, line: int) -> Place | None:
        """None if that code is a library's."""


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

    def at(self, code: CodeType, line: int) -> Place | None:
        if not code.co_filename.startswith(TRACEBACK_PREFIX):
            return None
        return self.places[code.co_filename.removeprefix(TRACEBACK_PREFIX)][line - 1]

    def find(self, pattern: str, after: str = "") -> Place | None:
        """The first line that starts with `pattern`, looking from a line like `after` on."""
        start = next((i for i, (text, _) in enumerate(self.lines) if re.match(after, text)), 0)
        lines = self.lines[start:] + self.lines[:start]
        return next((place for text, place in lines if re.match(pattern, text)), None)


class Lines:
    def __init__(self, source: Source, script: str = ""):
        self.source, self.script = source, script
        # The place of each layer and weight. A layer's own `__hash__` may need it to be finished.
        self.made = WeakIdKeyDictionary()

    def here(self) -> Place:
        return self._innermost(traceback.walk_stack(None))

    def of_error(self, error: BaseException) -> Place:
        return self._innermost(reversed(list(traceback.walk_tb(error.__traceback__))))

    def of_method(self, method: Callable[..., Any]) -> Place:
        code = getattr(method, "__code__", None)
        return (code and self.source.at(code, code.co_firstlineno)) or self.source.home

    @contextmanager
    def noting_weights(
        self, on_weight: Callable[[nn.Parameter], object] = lambda weight: None
    ) -> Iterator[None]:
        def note(layer: nn.Module, name: str, weight: nn.Parameter) -> None:
            self.made.setdefault(weight, self.here())
            on_weight(weight)

        with register_module_parameter_registration_hook(note):
            yield

    @contextmanager
    def noting_layers(self) -> Iterator[None]:
        """PyTorch has no hook for a layer being made, so this stands in for its `__init__`."""
        original = nn.Module.__init__

        def note(layer: nn.Module, *args: Any, **kwargs: Any) -> None:
            original(layer, *args, **kwargs)
            self.made[layer] = self.here()

        nn.Module.__init__ = note  # type: ignore[method-assign, assignment]
        try:
            yield
        finally:
            nn.Module.__init__ = original  # type: ignore[method-assign]

    def _innermost(self, frames: Iterable[tuple[FrameType, int]]) -> Place:
        for frame, line in frames:
            if place := self.source.at(frame.f_code, line):
                return place
            # No line calls a layer in a Sequential, so name the line that put it there.
            in_sequential = frame.f_code is nn.Sequential.forward.__code__
            if in_sequential and (place := self.made.get(frame.f_locals.get("module", self))):
                return place
        return self.source.home
