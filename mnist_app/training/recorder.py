"""Watch a forward pass, one PyTorch call at a time.

    calls = []
    with Recorder(model, calls.append):
        model(images)

Hooks on the layers would miss `F.relu(x)` and `x.flatten(1)`. This also leaves the model
untouched, and sees nothing of what other threads ask of it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


@dataclass
class Call:
    name: str  # such as "conv2d", "relu" or "view"
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    tensors: list[Tensor]  # those among the arguments
    weights: list[Tensor]  # the parameters among those
    layer: str  # that owns the weights, such as "fc1"; "" if there are none
    output: Any = None  # the first tensor that it gave, or None, as for `x.size(0)`
    error: Exception | None = None


class Recorder(TorchFunctionMode):
    """Shows each call to `see` as it ends, before a later one can change its output in place."""

    def __init__(self, module: nn.Module, see: Callable[[Call], object]):
        super().__init__()
        self.see = see
        self.layers: dict[Tensor, str] = {
            weight: name.rpartition(".")[0] or name for name, weight in module.named_parameters()
        }

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        tensors = of_kind(Tensor, [*args, *kwargs.values()])
        weights = of_kind(nn.Parameter, tensors)
        layer = self.layers.get(weights[0], "") if weights else ""
        call = Call(getattr(func, "__name__", ""), args, kwargs, tensors, weights, layer)
        try:
            result = func(*args, **kwargs)
            call.output = next(iter(of_kind(Tensor, [result])), None)
            return result
        except Exception as error:
            call.error = error
            raise
        finally:
            self.see(call)


def of_kind(kind: type, values: Iterable[Any]) -> list[Any]:
    """Looks inside lists too, as in `torch.cat([a, b])` or `x.view((64, -1))`."""
    groups = (value if isinstance(value, list | tuple) else [value] for value in values)
    return [value for group in groups for value in group if isinstance(value, kind)]
