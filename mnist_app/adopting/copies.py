"""Look at a live model and leave no trace: not in it, nor in any random state."""

import copy
import inspect
import random
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.hooks import RemovableHandle

from mnist_app.checkup.lines import is_library, is_pytorchs
from mnist_app.errors import UserError
from mnist_app.training.outputs import map_tensors

COPIED = (Tensor, nn.Module, np.ndarray, dict, list, tuple, set, MethodType, RemovableHandle)
WRAPPERS = ("OptimizedModule", "DataParallel", "DistributedDataParallel")
RANDOM = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)


def unwrapped(model: nn.Module) -> nn.Module:
    """The learner's own model, from inside `torch.compile` or `nn.DataParallel`."""
    if not isinstance(model, nn.Module):
        kind = "a class" if isinstance(model, type) else f"a {type(model).__name__}"
        raise UserError(f"Give the model itself, an nn.Module such as `Net()`, not {kind}.")
    is_wrapper = is_pytorchs(model) and type(model).__name__ in WRAPPERS
    return unwrapped(next(model.children())) if is_wrapper else model


def copy_of(model: nn.Module, with_hooks: bool = True) -> nn.Module:
    # Loggers, open files and the like may not be copyable, and are shared instead.
    values = (value for layer in model.modules() for value in vars(layer).values())
    shared = {id(value): value for value in values if not isinstance(value, COPIED + RANDOM)}
    with _CopyingResults():
        module = copy.deepcopy(model, shared)
    for layer in () if with_hooks else module.modules():
        for hooks in (layer._forward_hooks, layer._forward_pre_hooks):
            for key in [key for key, hook in hooks.items() if _only_looks(hook)]:
                del hooks[key]
    return module


def _only_looks(hook: Callable[..., Any]) -> bool:
    """Such a hook may keep what it sees. One that returns something is a part of the model."""
    if type(hook).__module__.startswith("torch"):  # as pruning's are
        return False
    with suppress(OSError, TypeError):
        return not re.search(r"\breturn +(?!None)\S", inspect.getsource(hook))
    return True


def on_cpu(model: nn.Module, with_hooks: bool = True) -> nn.Module:
    """A copy that takes and gives ordinary tensors on the CPU, wherever its weights are."""
    module = copy_of(unwrapped(model), with_hooks)
    weight = next((w for w in module.parameters() if w.is_floating_point()), torch.empty(0))
    if not weight.is_cpu or weight.dtype != torch.float32:
        module.register_forward_pre_hook(
            lambda _, inputs: inputs[0].to(weight.device, weight.dtype), prepend=True
        )
        module.register_forward_hook(
            lambda _, inputs, output: map_tensors(lambda t: t.float().cpu(), output)
        )
    return module


class _CopyingResults(TorchFunctionMode):
    """`deepcopy` refuses a computed tensor, such as an activation that `forward` keeps."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **(kwargs or {}))


@contextmanager
def same_random_state(model: nn.Module | None = None) -> Iterator[None]:
    """Looking at a model must not change how its training goes on."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with torch.random.fork_rng(gpus, device_type="cuda"), ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        if torch.backends.mps.is_available():
            restore.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        for one in _within_reach(model) if model is not None else ():
            if isinstance(one, np.random.Generator):
                restore.callback(setattr, one.bit_generator, "state", one.bit_generator.state)
            elif isinstance(one, np.random.RandomState | torch.Generator):
                restore.callback(one.set_state, one.get_state())  # type: ignore[arg-type]
            elif type(one) is random.Random:
                restore.callback(one.setstate, one.getstate())
        yield


def _within_reach(model: nn.Module) -> list[Any]:
    """What the model's own methods can name, and the attributes of that, such as `config.rng`."""
    found: list[Any] = []
    kinds = {kind for layer in model.modules() for kind in type(layer).__mro__}
    for kind in filter(_is_theirs, kinds):
        found += vars(kind).values()
        if inspect.isfunction(forward := getattr(kind, "forward", None)):
            found += [*forward.__globals__.values(), *inspect.getclosurevars(forward)[0].values()]
    found += [value for layer in model.modules() for value in vars(layer).values()]
    holders = [one for one in found if _is_theirs(one) and not isinstance(one, nn.Module)]
    return found + [value for one in holders for value in getattr(one, "__dict__", {}).values()]


def _is_theirs(thing: object) -> bool:
    kind = thing if isinstance(thing, type | ModuleType) else type(thing)
    if kind in (Namespace, SimpleNamespace):
        return True
    home = kind if isinstance(kind, ModuleType) else sys.modules.get(kind.__module__)
    if home is None or home.__name__ == "__main__":
        return True
    return not is_library(vars(home).get("__file__") or "<frozen>")
