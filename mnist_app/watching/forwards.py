"""Hear of each forward pass of a whole model, and of the loss or comparison that judges it.

Models are known by their ids, as a module's own `__hash__` may not be safe to call.
"""

import functools
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling, is_dynamo_compiling
from torch.nn.modules.module import (
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from torch.utils.weak import WeakIdKeyDictionary

from mnist_app.adopting import live
from mnist_app.checkup.lines import is_library, is_pytorchs, learners_line, stack
from mnist_app.training.outputs import tensors_in
from mnist_app.watching import judging
from mnist_app.watching.deliveries import Deliveries
from mnist_app.watching.examples import Examples
from mnist_app.watching.loop import Loop
from mnist_app.watching.passes import Pass, batches_in
from mnist_app.watching.patches import Patches

CALLS_FORWARD = re.compile(r"(?<!\))\.forward\(")
_earlier = WeakIdKeyDictionary()  # each model's Loop


class Forwards:
    """Gives each model a Loop, and leaves each of its passes open there."""

    def __init__(self, only: nn.Module | None, patches: Patches, deliveries: Deliveries):
        self.only, self.patches, self.deliveries = only, patches, deliveries
        self.loops: dict[int, Loop] = {}
        self.parts = {id(part) for part in self.only.modules()} if self.only is not None else set()
        self.direct: set[type] = set()  # classes whose `forward` is wrapped
        self.inside = False  # a model is running, so any module that is called is its layer
        self.inner_loss: tuple[Any, ...] | None = None  # one that the running model computed
        self.latest: tuple[Loop, Pass] | None = None
        self.others_were_tested = False
        self.copies: dict[int, str] = {}  # the weights of models like a trained one, at first use
        self._begin_pass = patches.guarded(self._before)
        self._end_pass = patches.guarded(self._after)

    def attach(self) -> None:
        # A global hook would slow each layer.
        self.patches.replace(nn.Module, "__call__", self._following(nn.Module.__call__))
        expect = self.patches.guarded(self._expect)
        self.patches.enter_context(register_module_module_registration_hook(expect))
        self.patches.enter_context(register_module_parameter_registration_hook(expect))
        if self.only is not None:
            self._expect(self.only)
        for name, (owner, function, _) in judging.LOSSES.items():
            self.patches.after(owner, function, functools.partial(self._loss, name))
        self.patches.after(Tensor, "__eq__", self._compared)
        self.patches.after(Tensor, "eq", self._compared)
        self.patches.after(torch, "eq", self._compared)

    def _expect(self, module: nn.Module, *layer: Any) -> None:
        """If the script has `model.forward(x)`, be there before the first batch."""
        may_be_whole = type(module) is nn.Sequential or not is_pytorchs(module)
        if may_be_whole and (self.only is None or module is self.only):
            files = {frame.f_code.co_filename for frame, _ in stack()}
            text = "".join("".join(linecache.getlines(f)) for f in files if not is_library(f))
            if CALLS_FORWARD.search(text):
                self._follow_forward(type(module))

    def _follow_forward(self, kind: Any) -> None:
        if kind not in self.direct:
            self.direct.add(kind)
            self.patches.replace(kind, "forward", _ForTheScript(self._following(kind.forward)))

    def _following(self, original: Callable[..., Any]) -> Callable[..., Any]:
        deliveries = self.deliveries

        def call(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
            if is_dynamo_compiling() or self.inside or is_compiling():
                return original(module, *args, **kwargs)
            if not (module._modules or module._parameters):  # a loss, or a transform
                deliveries.applied(type(module))
                return original(module, *args, **kwargs)
            if not (begun := self._begin_pass(module, args or kwargs)):
                return original(module, *args, **kwargs)
            self.inside, self.inner_loss = True, None
            try:
                output = original(module, *args, **kwargs)
            finally:
                self.inside = False
            self._end_pass(*begun, output, args or kwargs)
            return output

        return call

    def _before(self, module: nn.Module, args: Any) -> tuple[Loop | None, Pass | None] | None:
        """None unless the module is a whole model, whose layers we need not hear of."""
        loop = self.loops.get(id(module))
        if self.latest and self.latest[0] is not loop and self.latest[1].went_into(args):
            self.latest[0].journal.is_a_part = True
        if not loop:
            model = live.unwrapped(module)
            if not (loop := self.loops.get(id(model))):
                if not self._is_whole(model):
                    return None
                if self.only is None and not torch.is_grad_enabled():
                    return None, None
                loop = self._begin(model)
        is_plain = type(args) is tuple and type(args[0]) is Tensor and args[0].dim()
        given = args[0] if is_plain else next(iter(batches_in(args)), None)
        if given is None or torch.jit.is_tracing() or torch._C._are_functorch_transforms_active():
            return None, None
        if loop.open:
            loop.settle()
        mode, lap = loop.mode(), self.deliveries.lap
        may_be_test = not (mode and torch.is_grad_enabled())
        inputs = given.detach().clone() if loop.changes_inputs or may_be_test else given
        offered, shaken = self.deliveries.offer()
        batch = Pass(given, inputs, learners_line(), mode, loop.seen, offered, shaken)
        if lap is not loop.lap:
            batch.lap = loop.lap = lap
        if may_be_test:
            frames = ((frame.f_code.co_filename, number) for frame, number in stack())
            batch.stack = tuple(line for line in frames if not is_library(line[0]))
        return loop, batch

    def _is_whole(self, module: nn.Module) -> bool:
        only, weights = self.only, list(module.parameters())
        self.others_were_tested |= (
            bool(weights) and module is not only and not torch.is_grad_enabled()
        )
        if id(module) not in self.copies and any(
            _is_like(module, one) for one in self.loops.values()
        ):
            self.copies[id(module)] = live.fingerprint(module)
        if not weights or (only is not None and id(module) not in self.parts):
            return False
        callers = [one for one in _running_forwards() if only is None or id(one) in self.parts]
        if callers and (callers[-1] is not module):  # `model.forward(x)` goes past `__call__`
            self._follow_forward(type(callers[-1]))
            return False
        if only is None or module is only:
            return True
        # Lightning calls `training_step`, and that calls a part of the model.
        return hasattr(only, "training_step") or len(weights) == len(list(only.parameters()))

    def _begin(self, model: nn.Module) -> Loop:
        loop = _earlier.get(model)
        if not loop or loop.weights_at_end != live.fingerprint(model):  # it was changed meanwhile
            loop = Loop(loop.examples if loop else Examples())  # it may still know what it saw
        self.loops[id(model)] = _earlier[model] = loop
        loop.begin(model)
        return loop

    def _after(self, loop: Loop | None, batch: Pass | None, output: Any, args: Any) -> None:
        if not loop or not batch:
            return
        inner = self.inner_loss
        if inner and not any(inner[2][1].data_ptr() == one.data_ptr() for one in tensors_in(args)):
            inner = None  # a term of the model's own, and no comparison with given targets
        returned = [output] if type(output) is Tensor else tensors_in(output)
        outputs = [tensor.detach() for tensor in returned if tensor.dim()]
        if inner and not outputs:
            outputs = [inner[2][0].detach()]
        if not outputs or not batch.given.numel():
            return
        if batch.inputs.dim() == 1 and outputs[0].shape != batch.inputs.shape:  # one example
            batch.inputs, outputs = batch.inputs[None], [tensor[None] for tensor in outputs]
        batch.outputs, batch.logits = outputs, outputs[min(loop.output, len(outputs) - 1)]
        batch.size = batch.logits.shape[0]
        if batch.inputs.shape[0] != batch.size:  # a sequence with time first, say
            if batch.inputs.numel() % batch.size:
                return
            batch.inputs = batch.inputs.reshape(batch.size, -1)
        batch.returned = [tensor for tensor in returned if tensor.requires_grad]
        batch.has_graph = bool(batch.returned)
        loop.open.append(batch)
        self.latest = loop, batch
        if inner:
            judging.note_loss(loop, *inner)

    def _loss(self, name: str, loss: Tensor, args: Any, kwargs: Any) -> None:
        if self.inside:
            self.inner_loss = self.inner_loss or (name, loss, args)
        elif self.latest and self.latest[0].open and len(args) > 2:
            judging.note_loss(self.latest[0], name, loss, args)

    def _compared(self, result: Any, args: Any, kwargs: Any) -> None:
        if self.latest and not self.inside and len(args) == 2 and isinstance(args[1], Tensor):
            judging.note_comparison(*self.latest, result, args)


class _ForTheScript:
    """A method that only the learner's code gets wrapped. TorchScript needs the real one."""

    __wrapped__: Any

    def __init__(self, wrapper: Any):
        self.wrapper = wrapper

    def __get__(self, module: nn.Module | None, kind: type) -> Any:
        if is_dynamo_compiling() and module is not None:  # PyTorch 2.10 cannot trace `__get__`
            return functools.partial(self.__wrapped__, module)
        is_theirs = not (is_compiling() or is_library(sys._getframe(1).f_code.co_filename))
        return (self.wrapper if is_theirs else self.__wrapped__).__get__(module, kind)


def _is_like(module: nn.Module, loop: Loop) -> bool:
    return (
        type(module) is type(loop.model) and loop.was_trained and repr(module) == repr(loop.model)
    )


def _running_forwards() -> Iterator[nn.Module]:
    """The modules whose `forward` is running, innermost first."""
    for frame, _ in stack():
        if frame.f_code.co_name == "forward" and isinstance(frame.f_locals.get("self"), nn.Module):
            yield frame.f_locals["self"]
