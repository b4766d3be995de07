"""Operations written in simpler ones, where PyTorch has no such version or a slow one.

Each takes the arguments of the ATen operation. NotImplemented leaves the operation as it is.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mnist_app.sharing.graphs import windows

aten = torch.ops.aten


def _scaled(operation: Any, x: Tensor, other: Any, alpha: float = 1) -> Tensor:
    return NotImplemented if alpha == 1 else operation(x, other * alpha)


def _div(x: Tensor, other: Any, rounding_mode: str | None = None) -> Tensor:
    if not rounding_mode:
        return NotImplemented
    ratio = x / other
    whole = ratio.floor() if rounding_mode == "floor" else ratio.sign() * ratio.abs().floor()
    return whole.to(torch.result_type(x, other))


def _clamp(x: Tensor, low: Any = None, high: Any = None) -> Tensor:
    x = x if low is None else x.maximum(torch.as_tensor(low))
    return x if high is None else x.minimum(torch.as_tensor(high))


def _var_mean(x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    mean = x.mean(dim, keepdim=True)
    squares = (x - mean).square().sum(dim, keepdim=keepdim)
    count = x.numel() // mean.numel() - (1 if correction is None else correction)
    return squares / count, mean.reshape(squares.shape)


def _max(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    return x.amax() if dim is None else (x.amax(dim, keepdim), x.argmax(dim, keepdim))


def _scatter(x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    return x.scatter_add(dim, index, source - x.gather(dim, index))


def _places(x: Tensor, indices: list[Tensor | None]) -> Tensor:
    """Where in `x.flatten()` the numbers of `x[indices]` are."""
    return aten.index(torch.arange(x.numel()).view(x.shape), indices)


def _index(x: Tensor, indices: list[Tensor | None]) -> Tensor:
    used = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(used) == 1 and used[0][1].dtype != torch.bool:
        [(dim, index)] = used
        index = index.where(index >= 0, index + x.size(dim))
        return x.index_select(dim, index.flatten()).unflatten(dim, index.shape)
    return x.flatten()[_places(x, indices)]


def _index_put(x: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Tensor:
    places, flat = _places(x, indices), x.flatten()
    values = values.expand(places.shape) if accumulate else values - flat[places]
    return flat.scatter_add(0, places.flatten(), values.flatten()).view(x.shape)


def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: float = 1) -> Tensor:
    if dim == 0 and alpha == 1:
        return NotImplemented
    return x.movedim(dim, 0).index_add(0, index, alpha * source.movedim(dim, 0)).movedim(0, dim)


def _flip(x: Tensor, dims: list[int]) -> Tensor:
    for dim in dims:
        x = x.index_select(dim, torch.arange(x.size(dim)).flip(0))
    return x


def _part_backward(view: Any, grad: Tensor, shape: list[int], *where: Any) -> Tensor:
    whole = grad.new_zeros(shape)
    view(whole, *where).copy_(grad)
    return whole


def _random_like(draw: Any, x: Tensor, **_: Any) -> Tensor:
    return draw(x.numel()).as_strided(x.shape, torch.empty_like(x).stride())


def _averaging_backward(operation: Any, grad: Tensor, x: Tensor, *settings: Any) -> Tensor:
    return windows.averaging(operation, x, *(settings or [grad.shape[2:]]), grad=grad)


def _resize_backward(operation: Any, grad: Tensor, size: Any, shape: Any, *settings: Any) -> Tensor:
    return windows.averaging(operation, torch.zeros(shape), size, *settings, grad=grad)


def _adaptive_max_pool_backward(grad: Tensor, x: Tensor, places: Tensor) -> Tensor:
    kernel = [x.size(dim) // grad.size(dim) for dim in (2, 3)]  # forward refused other sizes
    return windows.max_pool_backward(grad, x, kernel, places)


REWRITES: dict[str, Callable[..., Any]] = {
    "convolution": windows.convolution,
    "convolution_backward": windows.convolution_backward,
    "max_pool2d_with_indices": windows.max_pool,
    "max_pool2d_with_indices_backward": windows.max_pool_backward,
    "avg_pool2d": partial(windows.averaging, aten.avg_pool2d),
    "avg_pool2d_backward": partial(_averaging_backward, aten.avg_pool2d),
    "_adaptive_avg_pool2d": partial(windows.averaging, aten._adaptive_avg_pool2d),
    "_adaptive_avg_pool2d_backward": partial(_averaging_backward, aten._adaptive_avg_pool2d),
    "upsample_bilinear2d": partial(windows.averaging, aten.upsample_bilinear2d),
    "upsample_bilinear2d_backward": partial(_resize_backward, aten.upsample_bilinear2d),
    "upsample_nearest2d_backward": partial(_resize_backward, aten.upsample_nearest2d),
    "adaptive_max_pool2d_backward": _adaptive_max_pool_backward,
    "relu": lambda x: _clamp(x, 0),  # onnxruntime-web's Relu is several times slower than its Max
    "threshold_backward": lambda grad, x, threshold: (x > threshold) * grad,
    "add": partial(_scaled, torch.add),
    "sub": partial(_scaled, torch.sub),
    "div": _div,
    "pow": lambda x, power: (
        x * x if isinstance(power, int | float) and power == 2 else NotImplemented
    ),
    "rsqrt": lambda x: x.sqrt().reciprocal(),
    "log1p": lambda x: (x + 1).log(),
    "expm1": lambda x: x.exp() - 1,
    "ne": lambda x, other: (x == other).logical_not(),
    "bitwise_not": lambda x: x.logical_not() if x.dtype == torch.bool else -1 - x,
    "bitwise_and": lambda x, y: x.logical_and(y) if x.dtype == torch.bool else NotImplemented,
    "bitwise_or": lambda x, y: x.logical_or(y) if x.dtype == torch.bool else NotImplemented,
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, None, high),
    "fill": lambda x, value: torch.zeros_like(x) + value,
    "zero": torch.zeros_like,
    "var_mean": _var_mean,
    "var": lambda *args, **kwargs: _var_mean(*args, **kwargs)[0],
    "max": _max,
    "min": lambda x, *where: (x.amin(*where), (-x).argmax(*where)) if where else x.amin(),
    "scatter": _scatter,
    "index": _index,
    "_unsafe_index": _index,
    "index_put": _index_put,
    "_unsafe_index_put": _index_put,
    "_index_put_impl": lambda x, at, values, add, _=False: _index_put(x, at, values, add),
    "index_add": _index_add,
    "flip": _flip,
    "select_backward": partial(_part_backward, aten.select),
    "slice_backward": partial(_part_backward, aten.slice),
    "rand_like": partial(_random_like, torch.rand),
    "randn_like": partial(_random_like, torch.randn),
    "bernoulli": lambda x, p=None: (torch.rand_like(x) < (x if p is None else p)).to(x.dtype),
    "bernoulli_": lambda x, p=0.5: x.copy_(torch.rand_like(x) < p),
}
