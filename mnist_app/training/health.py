"""Watch each layer from outside the loop: its gradient, its update, and its idle units."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.runs.record import LayerHealth, Vitals
from mnist_app.training.outputs import map_tensors
from mnist_app.training.recorder import Call, Recorder

UNITS_FOLLOWED = 32  # of each layer; copying all the weights of a large model would be slow
ALIKE = 0.02  # how far units may be from their mean, relative to their size
# A unit is idle if hardly any image reaches the sloping part of its activation, for then hardly
# any gradient gets through. For each activation: that part, and what "hardly any" is.
SLOPING: dict[str, tuple[Callable[[Tensor], Tensor], float]] = {
    "relu": (lambda output: output > 0, 0),
    "relu6": (lambda output: output > 0, 0),
    "sigmoid": (lambda output: (output - 0.5).abs() < 0.49, 0.05),
    "tanh": (lambda output: output.abs() < 0.99, 0.05),
}


class Health:
    """Follows any module, trying it on `module(*args, **kwargs)` without changing it.

    A layer is a weight matrix or a set of filters, so biases and batch norm do not count.
    """

    def __init__(self, module: nn.Module, /, *args: Any, **kwargs: Any):
        self.module, self.inputs = module, (args, kwargs)
        self.weights = self._look()[0]
        self.start = self.before = self._copy()
        self.layers = [
            LayerHealth(name=name, began_alike=_alike(units), alike=_alike(units))
            for name, units in self.start.items()
        ]

    def before_step(self) -> None:
        self.before = self._copy()

    def after_step(self, epoch: float) -> None:
        """Call while the step's gradients are still in place."""
        idle_units, now = self._look()[1], self._copy()
        for layer in self.layers:
            name, gradient = layer.name, self.weights[layer.name].grad
            size = 0 if gradient is None else _number(gradient.norm() / gradient.numel() ** 0.5)
            layer.activation, idle = idle_units.get(name, (None, 0))
            update = _distance(self.before[name], now[name])
            layer.vitals.append(Vitals(round(epoch, 5), size, update, round(idle, 3)))
            layer.moved, layer.alike = _distance(self.start[name], now[name]), _alike(now[name])

    def _copy(self) -> dict[str, Tensor]:
        return {name: w.detach()[:UNITS_FOLLOWED].clone() for name, w in self.weights.items()}

    def _look(self) -> tuple[dict[str, Tensor], dict[str, tuple[str, float]]]:
        """The layers' weights in forward order, and each one's activation and idle share."""
        names: dict[Tensor, str] = {
            weight: name.removesuffix(".weight") for name, weight in self.module.named_parameters()
        }
        used: list[Tensor] = []
        idle: dict[str, tuple[str, float]] = {}

        def see(call: Call) -> None:
            if call.output is None:
                return
            used.extend(w for w in call.weights if w in names and _is_layer(w))
            activation = call.name.rstrip("_")
            if activation in SLOPING and used and call.output.dim() > 1:
                idle.setdefault(names[used[-1]], (activation, _idle_share(activation, call.output)))

        args, kwargs = map_tensors(Tensor.clone, self.inputs)  # `x /= 255` is in place
        with evaluating(self.module), Recorder(self.module, see):
            self.module(*args, **kwargs)
        return {names[weight]: weight for weight in used}, idle


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Afterwards, each layer is in the mode that it was in."""
    modes = {layer: layer.training for layer in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def _is_layer(weight: Tensor) -> bool:
    return not nn.parameter.is_lazy(weight) and weight.requires_grad and weight.dim() > 1


def _idle_share(activation: str, output: Tensor) -> float:
    sloping, hardly_any = SLOPING[activation]
    units = output.movedim(1, -1) if output.dim() == 4 else output  # channels, or features
    awake = sloping(units).reshape(-1, units.shape[-1]).float().mean(dim=0)
    return (awake <= hardly_any).float().mean().item()


def _alike(units: Tensor) -> bool:
    return len(units) > 1 and bool((units - units.mean(dim=0)).norm() <= ALIKE * units.norm())


def _distance(before: Tensor, after: Tensor) -> float:
    return _number((after - before).norm() / torch.maximum(before.norm(), after.norm()))


def _number(value: Tensor) -> float:
    return float(f"{value.nan_to_num().item():.3g}")
