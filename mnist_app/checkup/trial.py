"""Run a module on a batch and record every tensor operation, with the line that asked for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.checkup.lines import Lines
from mnist_app.findings import Place
from mnist_app.runs.classifier import SIDE, Wiring
from mnist_app.training import recorder
from mnist_app.training.outputs import are_probabilities

DIMENSIONS = re.compile(
    r"\b\d-?D\b|values to unpack|too many indices|number of dim|Dimension out of range"
)


@dataclass(kw_only=True)
class PlacedCall(recorder.Call):
    place: Place

    @property
    def numbers(self) -> list[int]:
        return recorder.of_kind(int, self.args)


@dataclass
class Trial:
    """What happened to one batch."""

    size: int
    classes: int
    wiring: Wiring
    calls: list[PlacedCall] = field(default_factory=list)  # those that gave tensors
    used: set[Tensor] = field(default_factory=set)  # every tensor that any call was given
    new_weights: list[Place] = field(default_factory=list)  # made during the call
    inputs: Tensor | None = None  # as they were before the call
    returned: Any = None
    error: Exception | None = None
    failed: PlacedCall | None = None

    @property
    def outputs(self) -> dict[Any, Tensor]:
        """The tensors returned, by index or key. A lone one is under None."""
        parts: Mapping[Any, Any] = {None: self.returned}
        if isinstance(self.returned, Mapping):
            parts = self.returned
        elif isinstance(self.returned, tuple | list):
            parts = dict(enumerate(self.returned))
        return {key: part for key, part in parts.items() if isinstance(part, Tensor)}

    @property
    def key(self) -> Any:
        """Which output holds the scores. Of those that could, raw ones computed last win."""
        order = {id(call.output): index for index, call in enumerate(self.calls)}

        def merit(key: Any) -> tuple[bool, bool, int]:
            output = self.outputs[key]
            fits = output.shape == (self.size, self.classes) and output.is_floating_point()
            return fits, fits and not are_probabilities(output), order.get(id(output), -1)

        return max(self.outputs, key=merit)

    @property
    def logits(self) -> Tensor:
        return self.outputs[self.key]

    @property
    def misfit(self) -> bool:
        """It stopped at once, over the number of dimensions that we chose for the batch."""
        complaint = DIMENSIONS.search(str(self.error))
        return bool(complaint) and not any(call.weights for call in self.calls)

    @property
    def worked(self) -> bool:
        return bool(self.outputs) and self.logits.shape == (self.size, self.classes)


@dataclass(frozen=True)
class Subject:
    """A module under examination."""

    module: nn.Module
    classes: int
    lines: Lines
    trained: bool = True  # its weights need its layers as they are

    @property
    def forward_line(self) -> Place:
        return self.lines.of_method(self.module.forward)

    def place_of(self, call: PlacedCall) -> Place:
        """The line that made the call's layer, if it has one."""
        return self.lines.made.get(call.weights[0], call.place) if call.weights else call.place

    def attempt(self, wiring: Wiring, images: Tensor) -> Trial:
        return self.run(wiring.inputs(images), wiring)

    def run(self, inputs: Tensor, wiring: Wiring) -> Trial:
        trial = Trial(len(inputs), self.classes, wiring, inputs=inputs.clone())

        def see(call: recorder.Call) -> None:
            trial.used.update(call.tensors)
            if call.error:
                trial.failed = PlacedCall(**vars(call), place=self.lines.here())
            elif call.output is not None:
                trial.calls.append(PlacedCall(**vars(call), place=self.lines.here()))

        noting = self.lines.noting_weights(lambda w: trial.new_weights.append(self.lines.made[w]))
        try:
            with noting, recorder.Recorder(self.module, see):
                trial.returned = self.module(inputs)
        except Exception as error:
            trial.error = error
        return trial


def noise(count: int) -> Tensor:
    """Images to try a module on. Real ones would show no more, and take time to read."""
    return torch.rand(count, 1, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
