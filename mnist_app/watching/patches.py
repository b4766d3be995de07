"""Wrap functions of PyTorch's for a while, so that neither the script nor its warnings notice."""

import functools
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from torch.compiler import is_compiling
from torch.jit._builtins import _get_builtin_table

OURS = str(Path(__file__).parent)


class Patches(ExitStack):
    """`close` undoes them all."""

    busy = False  # what we do with PyTorch ourselves is not the learner's

    def __init__(self) -> None:
        super().__init__()
        self.fault: Exception | None = None

    def guarded(self, listener: Callable[..., Any]) -> Callable[..., Any]:
        """A fault of ours ends the watching, and never the training."""

        def listen(*args: Any) -> Any:
            if is_compiling() or Patches.busy or self.fault:
                return None
            Patches.busy = True
            try:
                return listener(*args)
            except Exception as error:
                self.fault = error
            finally:
                Patches.busy = False

        return listen

    def replace(self, owner: Any, name: str, function: Any) -> None:
        if name in vars(owner):
            self.callback(setattr, owner, name, vars(owner)[name])
        else:
            self.callback(delattr, owner, name)
        original, builtins = getattr(owner, name), _get_builtin_table()
        if id(original) in builtins:  # TorchScript must take the wrapper for the same operation
            builtins[id(function)] = builtins[id(original)]
            self.callback(builtins.pop, id(function))
        setattr(owner, name, functools.wraps(original)(function))

    def after(self, owner: Any, name: str, listener: Callable[[Any, Any, Any], None]) -> None:
        """`listener` is given each call's result, arguments and keyword arguments."""
        original, listen = getattr(owner, name), self.guarded(listener)

        def call(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            listen(result, args, kwargs)
            return result

        self.replace(owner, name, call)

    def hide_from_warnings(self) -> None:
        """A warning counts callers to find the line to blame, and must not count our wrappers."""
        original = warnings.warn

        def warn(
            message: Any, category: Any = None, stacklevel: int = 1, *rest: Any, **more: Any
        ) -> None:
            if is_compiling():
                return original(message, category, stacklevel + 1, *rest, **more)
            if Patches.busy:  # it comes from our own call of the model
                return None
            frame: Any = sys._getframe()
            level, stacklevel = 1, max(1, stacklevel)
            while stacklevel > 0 and (frame := frame.f_back):
                level += 1
                stacklevel -= not frame.f_code.co_filename.startswith(OURS)
            return original(message, category, level, *rest, **more)

        self.replace(warnings, "warn", warn)
