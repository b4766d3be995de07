"""Watch each layer from outside the loop: its gradient, its update, and its idle units."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mnist_app.runs.classifier import Classifier
from mnist_app.runs.record import LayerHealth, Vitals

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
    """A layer is a weight matrix or a set of filters, so biases and batch norm do not count."""

    def __init__(self, model: Classifier, images: Tensor):
        self.model, self.images = model, images
        weights = {
            name.removesuffix(".weight"): weight
            for name, weight in model.module.named_parameters()
            if weight.dim() > 1 and weight.requires_grad
        }
        self.weights = {name: weights[name] for name in self._look(weights).used}
        self.start = self.before = self._copy()
        self.layers = [
            LayerHealth(name=name, began_alike=_alike(units), alike=_alike(units))
            for name, units in self.start.items()
        ]

    def before_step(self) -> None:
        self.before = self._copy()

    def after_step(self, epoch: float) -> None:
        """Call with the model in evaluation mode. The step's gradients are still in place."""
        look, now = self._look(self.weights), self._copy()
        for layer in self.layers:
            name, gradient = layer.name, self.weights[layer.name].grad
            size = 0 if gradient is None else _number(gradient.norm() / gradient.numel() ** 0.5)
            layer.activation, idle = look.idle.get(name, (None, 0))
            update = _distance(self.before[name], now[name])
            layer.vitals.append(Vitals(round(epoch, 5), size, update, round(idle, 3)))
            layer.moved, layer.alike = _distance(self.start[name], now[name]), _alike(now[name])

    def _copy(self) -> dict[str, Tensor]:
        return {name: w.detach()[:UNITS_FOLLOWED].clone() for name, w in self.weights.items()}

    def _look(self, weights: dict[str, nn.Parameter]) -> "_Look":
        with torch.no_grad(), _Look(weights) as look:
            self.model(self.images)
        return look


class _Look(TorchFunctionMode):
    """Sees every PyTorch call of a forward pass. A hook would miss `F.relu(x)`."""

    def __init__(self, weights: dict[str, nn.Parameter]):
        super().__init__()
        self.names = {id(weight): name for name, weight in weights.items()}
        self.used: list[str] = []  # in the order of the forward pass
        self.idle: dict[str, tuple[str, float]] = {}

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        given = [part for arg in args for part in (arg if isinstance(arg, list) else [arg])]
        self.used += [self.names[id(part)] for part in given if id(part) in self.names]
        activation = getattr(func, "__name__", "").rstrip("_")
        if activation in SLOPING and self.used and result.dim() > 1:
            self.idle.setdefault(self.used[-1], (activation, _idle_share(activation, result)))
        return result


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
