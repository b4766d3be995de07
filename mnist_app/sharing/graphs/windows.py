"""Convolution and pooling, forward and backward, as look-ups and matrix products.

Images lie in memory as (height, width, channels, batch). A pixel is then one long row, so looking
up each window's pixels is a few large copies, and the backward pass uses the same windows again.
"""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.errors import UserError

MAX_NUMBERS = 2**27  # in one layer's windows: 512 MB, of the 4 GB that WebAssembly can have


def convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    stride, padding, dilation, transposed, _, groups = settings
    if transposed or x.dim() > 4:
        return NotImplemented
    if x.dim() == 3:
        return convolution(x[:, :, None], weight[:, :, None], bias, *_as_2d(*settings))[:, :, 0]
    pixels = _pixels(x, weight.shape[2:], stride, padding, dilation)  # (H, W, K)
    y = _filters(weight, groups) @ _columns(x, pixels, groups)  # (H * W, groups, outputs, B)
    y = y.reshape(*pixels.shape[:2], -1, len(x)).permute(3, 2, 0, 1)
    return y if bias is None else y + bias[:, None, None]


def convolution_backward(grad: Tensor, x: Tensor, weight: Tensor, _: Any, *settings: Any) -> Any:
    stride, padding, dilation, _, _, groups, wanted = settings
    if x.dim() == 3:
        tensors = (each[:, :, None] for each in (grad, x, weight))
        for_x, for_weight, for_bias = convolution_backward(*tensors, None, *_as_2d(*settings))
        return for_x[:, :, 0], for_weight[:, :, 0], for_bias
    pixels = _pixels(x, weight.shape[2:], stride, padding, dilation)
    rows = _rows(grad).unflatten(1, (groups, -1))  # (H * W, groups, outputs, B)
    for_weight = (_columns(x, pixels, groups) @ rows.mT).sum(0).mT  # (groups, outputs, K * C)
    for_weight = for_weight.reshape(len(weight), *weight.shape[2:], -1).permute(0, 3, 1, 2)
    for_x = x  # it is not used
    if wanted[0]:
        columns = _filters(weight, groups).mT @ rows  # (H * W, groups, K * C, B)
        for_x = _put_back(columns.unflatten(2, (pixels.shape[2], -1)).transpose(1, 2), pixels, x)
    return for_x, for_weight, rows.sum(0).sum(2).flatten()


def max_pool(x: Tensor, *settings: Any) -> tuple[Tensor, Tensor]:
    y = _candidates(x, *settings)[2].permute(3, 2, 0, 1)
    return y, torch.zeros(1, dtype=torch.int64).expand(y.shape)  # backward finds the places again


def max_pool_backward(grad: Tensor, x: Tensor, *settings: Any) -> Tensor:
    pixels, candidates, largest = _candidates(x, *settings[:-1])
    left, shares = grad.permute(2, 3, 1, 0).contiguous(), []
    for candidate in candidates[:-1]:  # of equal ones, the first gets it all
        shares.append(left * (candidate >= largest))
        left = left - shares[-1]
    return _put_back(torch.cat([*shares, left]), pixels.permute(2, 0, 1), x)


def averaging(operation: Any, x: Tensor, *settings: Any, grad: Tensor | None = None) -> Tensor:
    """Average pooling and resizing: one matrix mixes the rows, and another the columns."""
    height, width = x.shape[2:]
    rows = operation(torch.eye(height)[:, None, :, None].expand(-1, 1, -1, width), *settings)
    columns = operation(torch.eye(width)[:, None, None].expand(-1, 1, height, -1), *settings)
    down, across = rows.sum([1, 3]), columns.sum([1, 2]) / columns.sum()  # (old, new)
    if grad is None:
        down, across = down.T, across.T
    y = (x if grad is None else grad).permute(2, 3, 1, 0)  # (H, W, C, B)
    y = (down @ y.flatten(1)).view(len(down), y.shape[1], -1)
    y = torch.bmm(across.expand(len(down), -1, -1), y)
    return y.unflatten(2, (-1, len(x))).permute(3, 2, 0, 1)


def _as_2d(stride: Any, padding: Any, dilation: Any, *rest: Any) -> tuple[Any, ...]:
    return [1, *stride], [0, *padding], [1, *dilation], *rest


def _pixels(x: Tensor, *settings: Any, ceil: bool = False) -> Tensor:
    """For each window, the numbers of its K pixels. Padding has the number after the last."""
    height, width = x.shape[2:]
    numbers = torch.arange(height * width).view(height, width)
    for dim in (0, 1):
        kernel, stride, padding, dilation = (each[dim % len(each)] for each in settings)
        span = (kernel - 1) * dilation + 1
        overhang = min(stride - 1, span - 1 - padding) if ceil else 0
        sides = [0, 0] * (numbers.dim() - 1 - dim) + [padding, padding + overhang]
        numbers = F.pad(numbers, sides, value=height * width)
        numbers = numbers.unfold(dim, span, stride)[..., ::dilation]
    return numbers.flatten(2)


def _rows(x: Tensor) -> Tensor:
    return x.permute(2, 3, 1, 0).contiguous().flatten(0, 1)  # (H * W, C, B)


def _look_up(x: Tensor, pixels: Tensor, padding: float) -> Tensor:
    rows = _rows(x)
    if pixels.numel() * rows[0].numel() > MAX_NUMBERS:
        raise UserError(f"batches of {len(x):,} need too much memory.")
    if pixels.max() == len(rows):
        rows = torch.cat([rows, torch.full_like(rows[:1], padding)])
    return rows.index_select(0, pixels.flatten()).unflatten(0, pixels.shape)


def _put_back(rows: Tensor, pixels: Tensor, x: Tensor) -> Tensor:
    """The reverse of `_look_up`: each pixel gets the sum of its rows."""
    batch, channels, height, width = x.shape
    sums = torch.zeros(max(height * width, int(pixels.max()) + 1), channels * batch)
    sums = sums.index_add(0, pixels.flatten(), rows.reshape(-1, channels * batch))
    sums = sums[: height * width].clone()  # without the padding's row
    return sums.view(height, width, channels, batch).permute(3, 2, 0, 1)


def _columns(x: Tensor, pixels: Tensor, groups: int) -> Tensor:
    windows = _look_up(x, pixels.flatten(0, 1), 0).unflatten(2, (groups, -1))
    return windows.transpose(1, 2).flatten(2, 3)  # (H * W, groups, K * C, B)


def _filters(weight: Tensor, groups: int) -> Tensor:
    return weight.permute(0, 2, 3, 1).reshape(groups, len(weight) // groups, -1)


def _candidates(
    x: Tensor,
    kernel: Any,
    stride: Any = (),
    padding: Any = (0,),
    dilation: Any = (1,),
    ceil: bool = False,
) -> tuple[Tensor, list[Tensor], Tensor]:
    pixels = _pixels(x, kernel, stride or kernel, padding, dilation, ceil=ceil)
    candidates = [_look_up(x, each, -torch.inf) for each in pixels.unbind(2)]  # (H, W, C, B)
    return pixels, candidates, functools.reduce(torch.maximum, candidates)
