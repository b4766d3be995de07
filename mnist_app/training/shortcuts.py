"""Quicker ways to do a few of PyTorch's operations on a CPU, without touching a module's source."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

FLATTENS = (Tensor.view, Tensor.reshape, Tensor.flatten, torch.flatten, torch.reshape)


class Shortcuts(TorchFunctionMode):
    """Inside `with Shortcuts():`, every call to PyTorch comes through here."""

    relu: tuple[Tensor, Tensor] | None = None  # the last call's input and output, if it was a ReLU
    taken = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, relu, self.relu = kwargs or {}, self.relu, None
        if func in (F.relu, torch.relu, Tensor.relu) and args and not kwargs.get("inplace"):
            self.relu = args[0], func(*args, **kwargs)
            return self.relu[1]
        if func is F.max_pool2d and relu and args and args[0] is relu[1]:
            # The same result, but ReLU's gradient is then worked out on a quarter of the pixels.
            self.taken += 1
            return func(relu[0], *args[1:], **kwargs).relu()
        if func is F.dropout and args and _is_large_dropout(*args, **kwargs):
            return dropout(args[0], kwargs["p"])
        if func in FLATTENS and args and is_channels_last(args[0]):
            self.taken += 1
            args = (_ToRows.apply(args[0]), *args[1:])
        return func(*args, **kwargs)

    def attach(self, module: nn.Module) -> list[Any]:
        """Use them whenever `module` is called. Returns the hooks' handles."""
        return [
            module.register_forward_pre_hook(lambda *_: self.__enter__() and None),
            module.register_forward_hook(
                lambda *_: self.__exit__(None, None, None), always_call=True
            ),
        ]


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


def dropout(x: Tensor, p: float) -> Tensor:
    """Drawing random numbers is the slow part, so each one is cut into four of 16 bits."""
    draws = torch.empty(math.ceil(x.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    bits = draws.view(torch.int16)[: x.numel()].as_strided(x.shape, torch.empty_like(x).stride())
    dropped = round(p * 2**16)  # of the 65,536 values
    mask = (bits >= dropped - 2**15).view(torch.uint8).to(x.dtype)
    return x * mask.mul_(2**16 / (2**16 - dropped))


def _is_large_dropout(
    x: Tensor, p: float = 0, training: bool = False, inplace: bool = False
) -> bool:
    return training and not inplace and 0.01 <= p <= 0.99 and x.is_cpu and x.numel() >= 4096
