"""Quicker ways to do a few of PyTorch's operations on a CPU, without touching a module's source.

They give the same numbers, but not always in the same memory. `are_safe_for` tells whether a
forward pass could notice that.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mnist_app.training.recorder import Call

FLATTENS = (Tensor.view, Tensor.reshape, Tensor.flatten, torch.flatten, torch.reshape)
MIN_DROPOUT_SIZE = 4096  # numbers; for fewer, PyTorch's is as quick
IN_PLACE = re.compile(r".*[^_]_|__setitem__|__i(?!nvert|ter)\w+")  # `relu_`, `x[0] =`, `x **=`
# These never return a view, and no shortcut replaces them.
PLAIN_CALLS = {"conv2d", "linear", "batch_norm", "group_norm", "layer_norm", "add", "mul", "cat"}
# With these, Python sees a tensor's layout or gradient, or can choose its way by the numbers.
PRYING_CALLS = {
    *("as_strided", "stride", "is_contiguous", "data_ptr", "untyped_storage", "storage"),
    *("register_hook", "retain_grad", "__set__", "numpy", "__array__", "tolist", "item"),
    *("__bool__", "__int__", "__float__", "__index__", "equal", "allclose", "is_nonzero"),
}


def are_safe_for(calls: Sequence[Call]) -> bool:
    """Writing in place is safe only to a tensor that no shortcut can have copied or kept."""
    private: set[int] = set()  # memory that plain calls made, and that only they have read
    for call in calls:
        written = _written(call)
        if call.name in PRYING_CALLS:
            return False
        if written is not None:
            is_counter = not written.dim()  # batch norm counts its batches
            if not (is_counter or _memory(written) in private):
                return False
        elif call.name in PLAIN_CALLS and call.output is not None:
            private.add(_memory(call.output))
        elif call.output is not None:
            private -= set(map(_memory, call.tensors))
    return True


def _written(call: Call) -> Tensor | None:
    """The tensor that a call changes."""
    if IN_PLACE.fullmatch(call.name) or call.kwargs.get("inplace"):
        return call.tensors[0]
    return call.kwargs.get("out")


def _memory(tensor: Tensor) -> int:
    """A view has the same as its base."""
    return tensor.untyped_storage().data_ptr()


def quick_dropout(x: Tensor, p: float) -> Tensor:
    """Drawing random numbers is the slow part, so each one is cut into four of 16 bits."""
    if x.numel() < MIN_DROPOUT_SIZE or not x.is_cpu or not 0.01 <= p <= 0.99:
        return F.dropout(x, p)
    draws = torch.empty(math.ceil(x.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    bits = draws.view(torch.int16)[: x.numel()].as_strided(x.shape, torch.empty_like(x).stride())
    dropped = round(p * 2**16)  # of the 65,536 values
    mask = (bits >= dropped - 2**15).view(torch.uint8).to(x.dtype)
    return x * mask.mul_(2**16 / (2**16 - dropped))


def pytorchs_dropout(x: Tensor, p: float) -> Tensor:
    """It drops the very units that the plain module drops, so that the two can be compared."""
    if not is_channels_last(x):
        return F.dropout(x, p)
    return F.dropout(x.contiguous(), p).contiguous(memory_format=torch.channels_last)


class Shortcuts(TorchFunctionMode):
    """Inside `with Shortcuts():`, every call to PyTorch comes through here."""

    def __init__(self, dropout: Callable[[Tensor, float], Tensor] | None = None):
        super().__init__()
        self.dropout = dropout or quick_dropout
        self.relu: tuple[Tensor, Tensor] | None = None  # the last call's input and output, if ReLU
        self.taken = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, relu, self.relu = kwargs or {}, self.relu, None
        if not args or kwargs.get("inplace"):
            return func(*args, **kwargs)
        if func in (F.relu, torch.relu, Tensor.relu):
            self.relu = args[0], func(*args, **kwargs)
            return self.relu[1]
        if func is F.max_pool2d and relu and args[0] is relu[1]:
            # The same result, but ReLU's gradient is then worked out on a quarter of the pixels.
            self.taken += 1
            return func(relu[0], *args[1:], **kwargs).relu()
        if func is F.dropout and kwargs["training"]:
            self.taken += 1
            return self.dropout(args[0], kwargs["p"])
        if func in FLATTENS and is_channels_last(args[0]):
            self.taken += 1
            args = (_ToRows.apply(args[0]), *args[1:])
        return func(*args, **kwargs)

    def attach(self, module: nn.Module) -> None:
        """Use them whenever `module` is called."""
        plain = module.forward

        def forward(*args: Any, **kwargs: Any) -> Any:
            with self:
                return plain(*args, **kwargs)

        module.forward = forward


def is_channels_last(x: Tensor) -> bool:
    return not x.is_contiguous() and x.is_contiguous(memory_format=torch.channels_last)


class _ToRows(torch.autograd.Function):
    """`.view` needs the usual order in memory. The gradient goes back channels-last."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        return x.contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient.contiguous(memory_format=torch.channels_last)
