"""Run a module on a batch and record every tensor operation, with the line that asked for it."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.overrides import TorchFunctionMode

from mnist_app.runs.blueprint import Blueprint, Place
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.importer import TRACEBACK_PREFIX


@dataclass
class Call:
    name: str  # such as "linear", "conv2d" or "view"
    place: Place
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    output: Any = None

    @property
    def tensors(self) -> list[Tensor]:
        return _of_kind(Tensor, [*self.args, *self.kwargs.values()])

    @property
    def numbers(self) -> list[int]:
        return _of_kind(int, self.args)

    @property
    def weights(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if isinstance(tensor, nn.Parameter)]


@dataclass
class Trial:
    """What happened to one batch."""

    size: int
    classes: int
    input_shape: tuple[int, ...]
    calls: list[Call] = field(default_factory=list)
    new_weights: list[Place] = field(default_factory=list)  # made during the call
    output: Any = None
    error: Exception | None = None
    failed: Call | None = None

    @property
    def worked(self) -> bool:
        return isinstance(self.output, Tensor) and self.output.shape == (self.size, self.classes)


class Watcher:
    """Watches one blueprint's module being built and called."""

    def __init__(self, blueprint: Blueprint, classes: int = 10):
        self.blueprint, self.classes = blueprint, classes
        self.made: list[tuple[Tensor, Place]] = []

    def line_of(self, start: str) -> Place:
        """The first line of the class that starts with this text, or else the class's own."""
        file = f"{self.blueprint.main}.py"
        lines = [line.strip().replace(":", "(") for line in self.blueprint.files[file].split("\n")]
        header = (f"class {self.blueprint.class_name}(", f"def {self.blueprint.class_name}(")
        top = max(i for i, line in enumerate(lines) if line.startswith(header))
        index = next((i for i in range(top, len(lines)) if lines[i].startswith(start)), top)
        return self.blueprint.places[file][index]

    def place_of_error(self, error: BaseException) -> Place:
        return self._innermost(reversed(list(traceback.walk_tb(error.__traceback__))))

    def here(self) -> Place:
        return self._innermost(traceback.walk_stack(None))

    def made_at(self, weight: Tensor, otherwise: Place) -> Place:
        return next((place for made, place in self.made if made is weight), otherwise)

    @contextmanager
    def noting_weights(self) -> Iterator[None]:
        hook = register_module_parameter_registration_hook(
            lambda module, name, weight: self.made.append((weight, self.here()))
        )
        try:
            yield
        finally:
            hook.remove()

    def attempt(self, module: nn.Module, input_shape: tuple[int, ...], images: Tensor) -> Trial:
        trial, made_before = Trial(len(images), self.classes, input_shape), len(self.made)
        try:
            with self.noting_weights(), _Recorder(self, trial):
                trial.output = Classifier(module, Wiring(input_shape))(images)
        except Exception as error:
            trial.error = error
        trial.calls = trial.calls[3:]  # the first three are the Classifier's own
        trial.new_weights = [place for _, place in self.made[made_before:]]
        return trial

    def _innermost(self, frames: Iterable[tuple[FrameType, int]]) -> Place:
        for frame, line in frames:
            if frame.f_code.co_filename.startswith(TRACEBACK_PREFIX):
                file = frame.f_code.co_filename.removeprefix(TRACEBACK_PREFIX)
                return self.blueprint.places[file][line - 1]
        return self.line_of("class")


class _Recorder(TorchFunctionMode):
    def __init__(self, watcher: Watcher, trial: Trial):
        super().__init__()
        self.watcher, self.trial = watcher, trial

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        call = Call(getattr(function, "__name__", ""), self.watcher.here(), args, kwargs or {})
        try:
            call.output = function(*args, **call.kwargs)
        except Exception:
            self.trial.failed = call
            raise
        if isinstance(call.output, Tensor | tuple) and call.name not in ("size", "__get__"):
            self.trial.calls.append(call)
        return call.output


def _of_kind(kind: type, values: Iterable[Any]) -> list[Any]:
    """Looks inside lists too, as in `torch.cat([a, b])` or `x.view((64, -1))`."""
    groups = (value if isinstance(value, list | tuple) else [value] for value in values)
    return [value for group in groups for value in group if isinstance(value, kind)]
