"""A limit on our own searches, which try a module on inputs that it was never meant for."""

import time
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

MAX_PRODUCTS = 5e10  # in one convolution, which cannot be stopped once it has begun


class Spent(BaseException):
    """Not an Exception, so that it is never taken for an error of the module's."""


class Budget(TorchFunctionMode):
    """Ends its block, in silence, at the first PyTorch call after so much processor time."""

    def __init__(self, seconds: float):
        super().__init__()
        self.end = time.thread_time() + seconds

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        super().__exit__(kind, error, traceback)
        return kind is Spent

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_huge = func is torch.conv2d and len(args) > 1 and _products(*args) > MAX_PRODUCTS
        if is_huge or time.thread_time() > self.end:
            raise Spent
        return func(*args, **(kwargs or {}))


def _products(images: Any, weight: Any, bias: Any = None, stride: Any = 1, *rest: Any) -> float:
    places = len(images) * images.shape[-2] * images.shape[-1]
    return places * weight.numel() / (stride if isinstance(stride, int) else stride[0]) ** 2
