"""Check and read with a model that is alive in the learner's own Python.

All work is done on a copy, so the model keeps its mode, weights, statistics and gradients, even
if it is being trained at that moment.
"""

import copy
import linecache
import random
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, MethodType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only
from torch.utils.hooks import RemovableHandle

from mnist_app.adopting import scaling
from mnist_app.checkup import connect
from mnist_app.checkup.examine import Checkup, examine
from mnist_app.checkup.findings import Mistake
from mnist_app.checkup.lines import Lines
from mnist_app.checkup.trial import Subject
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.findings import Place
from mnist_app.runs.classifier import Classifier, Predictor
from mnist_app.training.calibration import calibrate
from mnist_app.training.scoring import logits_of

IMAGES = 500  # enough to tell scalings apart, and few enough to wait for
COPIED = (Tensor, nn.Module, np.ndarray, dict, list, tuple, set, MethodType, RemovableHandle)
RANDOM = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)


def check(model: nn.Module, classes: int) -> Checkup:
    with same_random_state(), torch.enable_grad():
        subject = _subject(model, classes)
        if not any(weight.requires_grad for weight in model.parameters()):
            subject.module.requires_grad_(True)  # it was frozen after training
        return examine(subject)


def predictor(model: nn.Module, given: scaling.Scaling | None = None) -> Predictor:
    """The model as it is now, with the input that suits it and honest probabilities."""
    dataset = Dataset()
    data = dataset.validation[:IMAGES]
    with same_random_state(), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        subject = _subject(model, len(dataset.classes))
        module = subject.module.eval()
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
def same_random_state() -> Iterator[None]:
    """Looking at a model must not change how its training goes on."""
    python, numpy = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(gpus, device_type="cuda"):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


class _LiveSource:
    """The files or notebook cells that define the model's own `forward` methods."""

    def __init__(self, model: nn.Module):
        own = (
            type(m).forward for m in model.modules() if not type(m).__module__.startswith("torch")
        )
        self.files = {method.__code__.co_filename for method in own if hasattr(method, "__code__")}
        self.text = "".join(line for file in self.files for line in linecache.getlines(file))
        self.home = Place(type(model).__name__, 0)

    def at(self, code: CodeType, line: int) -> Place | None:
        if code.co_filename not in self.files or code.co_name == "<module>":
            return None
        is_file = Path(code.co_filename).is_file() and "ipykernel" not in code.co_filename
        return Place(Path(code.co_filename).name if is_file else code.co_qualname, line)


def _subject(model: nn.Module, classes: int) -> Subject:
    if not isinstance(model, nn.Module):
        kind = "a class" if isinstance(model, type) else f"a {type(model).__name__}"
        raise UserError(f"Give the model itself, an nn.Module such as `Net()`, not {kind}.")
    module = _copy(getattr(model, "_orig_mod", model))  # from inside `torch.compile`
    lines = Lines(_LiveSource(module))
    for name, layer in module.named_modules(prefix="model"):
        place = Place(re.sub(r"\.(\d+)\b", r"[\1]", name), 0)
        lines.made |= dict.fromkeys([layer, *layer.parameters(recurse=False)], place)
    return Subject(module, classes, lines)


def copy_of(model: nn.Module) -> nn.Module:
    # Loggers, open files and the like may not be copyable, and are shared instead.
    values = (value for layer in model.modules() for value in vars(layer).values())
    shared = {id(value): value for value in values if not isinstance(value, COPIED + RANDOM)}
    with _CopyingResults():
        return copy.deepcopy(model, shared)


def _copy(model: nn.Module) -> nn.Module:
    """A copy that takes and gives ordinary tensors on the CPU, wherever its weights are."""
    module = copy_of(model)
    weight = next((w for w in module.parameters() if w.is_floating_point()), torch.empty(0))
    if not weight.is_cpu or weight.dtype != torch.float32:
        module.register_forward_pre_hook(
            lambda _, inputs: inputs[0].to(weight.device, weight.dtype), prepend=True
        )
        module.register_forward_hook(
            lambda _, inputs, output: tree_map_only(Tensor, lambda t: t.float().cpu(), output)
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
