"""Check and read with a model that is alive in the learner's own Python.

All work is done on a copy, so the model keeps its mode, weights, statistics and gradients, even
if it is being trained at that moment.
"""

import copy
import inspect
import random
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.hooks import RemovableHandle

from mnist_app.adopting import scaling
from mnist_app.checkup import connect
from mnist_app.checkup.examine import Checkup, examine, examine_in_use
from mnist_app.checkup.findings import Mistake
from mnist_app.checkup.lines import Lines, LiveSource, is_library, is_pytorchs
from mnist_app.checkup.trial import Subject
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.findings import Finding, Place
from mnist_app.runs.classifier import Classifier, Predictor
from mnist_app.training.calibration import calibrate
from mnist_app.training.outputs import map_tensors
from mnist_app.training.scoring import logits_of

IMAGES = 500  # enough to tell scalings apart, and few enough to wait for
BATCH = 16  # of their own inputs, for the check-up
COPIED = (Tensor, nn.Module, np.ndarray, dict, list, tuple, set, MethodType, RemovableHandle)
WRAPPERS = ("OptimizedModule", "DataParallel", "DistributedDataParallel")
RANDOM = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)


def check(model: nn.Module, classes: int) -> Checkup:
    module = on_cpu(model)
    with same_random_state(model), torch.enable_grad():
        subject = subject_of(module, classes)
        if not any(weight.requires_grad for weight in model.parameters()):
            subject.module.requires_grad_(True)  # it was frozen after training
        return examine(subject)


def findings(model: nn.Module, inputs: Tensor, classes: int | None) -> list[Finding]:
    """The check-up's warnings for a model that has just had its `backward` for these inputs.

    `classes` is None unless its output goes straight to a cross-entropy or NLL loss.
    """
    # A layer that `forward` leaves out may be used by another method, or by the loss.
    learning = {name for name, weight in model.named_parameters() if weight.grad is not None}
    with same_random_state(model), torch.enable_grad(), warnings.catch_warnings(action="ignore"):
        subject = subject_of(copy_of(model, with_hooks=False), classes or 0)
        return examine_in_use(subject, inputs.detach()[:BATCH], bool(classes), learning)


def predictor(model: nn.Module, given: scaling.Scaling | None = None) -> Predictor:
    """The model as it is now, with the input that suits it and honest probabilities."""
    dataset = Dataset()
    data = dataset.validation[:IMAGES]
    module = on_cpu(model).eval()
    with same_random_state(model), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        subject = subject_of(module, len(dataset.classes))
        try:
            wiring = connect.for_drawing(subject, connect.first_success(subject))
        except Mistake as mistake:
            raise UserError(str(mistake)) from None
        wiring = scaling.best_wiring(module, wiring, data, given)
        logits = logits_of(Classifier(module, wiring), data.images)
    if not logits.isfinite().all():
        raise UserError("The model gives NaN. Make it anew, and try a lower learning rate.")
    accuracy, warning = (logits.argmax(dim=1) == data.labels).float().mean().item(), None
    if scaling.is_like_guessing(accuracy, len(dataset.classes)):
        warning = f"This model looks untrained: it reads {accuracy:.0%} of MNIST's digits."
    temperature, threshold = calibrate(logits, data.labels, unseen=False)
    classifier = Classifier(module, wiring)
    return Predictor(classifier, temperature, threshold, dataset.classes, warning=warning).eval()


def fingerprint(model: nn.Module) -> str:
    """Changes whenever the weights do."""
    tensors = [*model.parameters(), *model.buffers()]
    return repr([t.detach().sum().item() for t in tensors if not nn.parameter.is_lazy(t)])


def literals(values: Mapping[str, object]) -> dict[str, str]:
    """Those of the values that can be written as Python literals."""

    def is_plain(value: object) -> bool:
        if type(value) in (list, tuple):
            return all(map(is_plain, value))  # type: ignore[call-overload]
        return value is None or type(value) in (bool, int, float, str)

    return {name: repr(value) for name, value in values.items() if is_plain(value)}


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
    for member in (member for kind in kinds if _is_theirs(kind) for member in vars(kind).values()):
        found.append(member)
        if inspect.isfunction(member) and member.__name__ == "forward":
            found += [*member.__globals__.values(), *inspect.getclosurevars(member)[0].values()]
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


def unwrapped(model: nn.Module) -> nn.Module:
    """The learner's own model, from inside `torch.compile` or `nn.DataParallel`."""
    if not isinstance(model, nn.Module):
        kind = "a class" if isinstance(model, type) else f"a {type(model).__name__}"
        raise UserError(f"Give the model itself, an nn.Module such as `Net()`, not {kind}.")
    is_wrapper = is_pytorchs(model) and type(model).__name__ in WRAPPERS
    return unwrapped(next(model.children())) if is_wrapper else model


def subject_of(module: nn.Module, classes: int) -> Subject:
    """`module` is a copy. Its layers are known by their names, as no line was seen to make them."""
    lines = Lines(LiveSource(module))
    for name, layer in module.named_modules(prefix="model"):
        place = Place(re.sub(r"\.(\d+)\b", r"[\1]", name), 0)
        for part in (layer, *layer.parameters(recurse=False)):
            lines.made[part] = place
    return Subject(module, classes, lines)


def copy_of(model: nn.Module, with_hooks: bool = True) -> nn.Module:
    # Loggers, open files and the like may not be copyable, and are shared instead.
    values = (value for layer in model.modules() for value in vars(layer).values())
    shared = {id(value): value for value in values if not isinstance(value, COPIED + RANDOM)}
    with _CopyingResults():
        module = copy.deepcopy(model, shared)
    for layer in () if with_hooks else module.modules():  # a hook may keep what it sees
        layer._forward_hooks.clear()
        for key, hook in list(layer._forward_pre_hooks.items()):
            if not type(hook).__module__.startswith("torch"):  # pruning needs its own
                del layer._forward_pre_hooks[key]
    return module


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
