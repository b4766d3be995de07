"""Hear of each forward pass, loss, `backward` and step in this process.

Nothing is put on the model itself, so the learner can still copy, pickle and script it. Models are
known by their ids, as a module's own `__hash__` may not be safe to call.
"""

import functools
import inspect
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling, is_dynamo_compiling
from torch.optim import Optimizer, lr_scheduler
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader
from torch.utils.weak import WeakIdKeyDictionary

from mnist_app.adopting import arguments, live
from mnist_app.checkup.lines import Line, is_library, learners_line, stack
from mnist_app.checkup.loop_rules import PATIENCE, SURE
from mnist_app.findings import Finding
from mnist_app.training.outputs import tensors_in
from mnist_app.watching import graphs, judging
from mnist_app.watching.deliveries import Deliveries
from mnist_app.watching.examples import Examples
from mnist_app.watching.loop import Loop, is_blank, weights_of
from mnist_app.watching.passes import Pass, batches_in
from mnist_app.watching.patches import Patches
from mnist_app.watching.serving import Serving

NEWS_SECONDS = 0.25
NEWS_SHARE = 0.01  # of the time, at most
NOTHING = "Nothing was trained: no `backward` reached the model."
UNSEEN = (
    "Weights moved, but in passes that could not be seen, as in a compiled step. So there are no "
    "curves, and no run. Compile only the model, and call it as `model(x)`."
)

_earlier = WeakIdKeyDictionary()  # each model's Loop


class Hooks:
    """Follows `model`, or with None every model that is trained. `news` is called now and then."""

    def __init__(self, model: nn.Module | None, news: Callable[[Loop], object]):
        self.only = None if model is None else live.unwrapped(model)
        self.news, self.patches, self.deliveries = news, Patches(), Deliveries()
        self.guarded = self.patches.guarded
        self.serving = Serving(self.guarded(self.deliveries.served))
        self.loops: dict[int, Loop] = {}
        self.parts = {id(part) for part in self.only.modules()} if self.only is not None else set()
        self.direct: set[type] = set()  # classes whose `forward` is wrapped
        self.inside = False  # a model is running, so any module that is called is its layer
        self.inner_loss: tuple[Any, ...] | None = None  # one that the running model computed
        self.latest: tuple[Loop, Pass] | None = None
        self.scaled: tuple[int, Tensor, Any] | None = None  # by a GradScaler
        self.new_optimizer: tuple[int, Line] | None = None
        self.astray: Line | None = None  # a `backward` that reached no pass, since the last step
        self.blind_steps = 0
        self.at_first: list[tuple[Tensor, float]] = []  # weights, and their sums
        self.others_were_tested = False
        self.due = 0.0

    @property
    def fault(self) -> Exception | None:
        return self.patches.fault

    @property
    def sped_up(self) -> bool:
        return self.serving.sped_up

    @property
    def trained(self) -> list[Loop]:
        return [loop for loop in self.loops.values() if loop.was_trained and loop.history.training]

    @property
    def findings(self) -> list[Finding]:
        return [finding for loop in self.loops.values() for finding in loop.findings]

    def why_nothing(self) -> str:
        return UNSEEN if any(_sum(weight) != first for weight, first in self.at_first) else NOTHING

    def attach(self) -> None:
        self.guarded(self._patch)()

    def finish(self, is_complete: bool) -> None:
        """Take every hook off, and settle what was still open."""
        self.patches.close()
        self.guarded(self._finish)(is_complete)

    def release(self) -> None:
        for loop in self.loops.values():
            loop.release()
        self.at_first, self.latest, self.deliveries = [], None, Deliveries()

    def _patch(self) -> None:
        patches = self.patches
        self._begin_pass, self._end_pass = self.guarded(self._before), self.guarded(self._after)
        self._follow(nn.Module, "__call__")  # a global hook would slow each layer
        patches.enter_context(arguments.noting())
        patches.enter_context(register_optimizer_step_post_hook(self.guarded(self._step)))
        patches.after(Optimizer, "__init__", self._optimizer_made)
        for name, (owner, function, _) in judging.LOSSES.items():
            patches.after(owner, function, functools.partial(self._loss, name))
        patches.after(Tensor, "__eq__", self._compared)
        patches.after(Tensor, "eq", self._compared)
        patches.after(torch, "eq", self._compared)
        for scheduler in (lr_scheduler.LRScheduler, lr_scheduler.ReduceLROnPlateau):
            patches.after(scheduler, "step", self._scheduled)
        patches.after(torch.amp.GradScaler, "scale", self._scaled)
        self.serving.attach()
        patches.callback(self.serving.detach)
        patches.after(DataLoader, "__iter__", self.deliveries.started)
        self._around_gradients("backward")
        self._around_gradients("grad")
        patches.hide_from_warnings()
        if self.only is not None:
            self._note_weights(list(self.only.parameters()))

    def _finish(self, is_complete: bool) -> None:
        for loop in self.loops.values():
            loop.examples.has_gaps |= self.blind_steps >= SURE
            loop.end()
        for loop in self.loops.values():
            loop.check(self._others_learn(loop), is_complete)
        for loop in self.trained if is_complete else ():
            assert loop.last
            loop.journal.has_unread_tests |= self.others_were_tested
            loop.journal.check_tests(loop.last, may_test_later=self.only is not None)

    def _follow(self, kind: type, method: str) -> None:
        original, deliveries = getattr(kind, method), self.deliveries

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

        self.patches.replace(kind, method, call)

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
        if not weights or (only is not None and id(module) not in self.parts):
            return False
        callers = [one for one in _running_forwards() if only is None or id(one) in self.parts]
        if callers and (callers[-1] is not module):  # `model.forward(x)` goes past `__call__`
            if (kind := type(callers[-1])) not in self.direct:
                self.direct.add(kind)
                self._follow(kind, "forward")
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

    def _scaled(self, result: Any, args: Any, kwargs: Any) -> None:
        if args[1:] and isinstance(result, Tensor) and result is not args[1]:
            self.scaled = id(result), args[1], args[0]

    def _around_gradients(self, name: str) -> None:
        original = getattr(torch.autograd, name)
        before, after = self.guarded(self._before_backward), self.guarded(self._after_backward)

        def call(*args: Any, **kwargs: Any) -> Any:
            wanted = args[1] if name == "grad" and args[1:] else kwargs.get("inputs")
            learning = before(args[0], wanted) if args else None
            result = original(*args, **kwargs)
            if learning:
                after(*learning)
            return result

        self.patches.replace(torch.autograd, name, call)

    def _before_backward(self, losses: Any, wanted: Any) -> Any:
        loss, scaler = losses if isinstance(losses, Tensor) else losses[0], None
        if self.scaled:
            (result, plain, scaler), self.scaled = self.scaled, None
            loss, scaler = (plain, scaler) if result == id(loss) else (loss, None)
        tensors = [] if wanted is None else tensors_in(wanted)
        if tensors and not any(isinstance(tensor, nn.Parameter) for tensor in tensors):
            return None  # only an input's gradient
        if not (learning := self._passes_behind(loss)):
            self.astray = learners_line()
            if not loss.requires_grad and self.latest:  # PyTorch is about to raise an error
                self._cut(self.latest[0])
            return None
        for loop, batches in learning.items():
            for batch in batches:
                loop.open.remove(batch)
            if loop.is_early:
                judging.check_formula(loop, batches[-1], loss)
            if loop.open and not loop.unspent:
                loop.settle(everything=loop.open[0].seen < loop.seen)
            loop.before_backward()
        return learning, loss, scaler

    def _passes_behind(self, loss: Tensor) -> dict[Loop, list[Pass]]:
        if self.latest and self.latest[1].result == id(loss):
            loop, batch = self.latest
            if len(self.loops) == 1 and loop.open == [batch]:  # the usual step needs no search
                batch.returned = []
                return {loop: [batch]}
        waiting = [(loop, batch) for loop in self.loops.values() for batch in loop.open]
        reached = graphs.marks_behind(loss, {batch.mark() for _, batch in waiting})
        learning: dict[Loop, list[Pass]] = {}
        for loop, batch in waiting:
            if batch.mark() in reached:
                learning.setdefault(loop, []).append(batch)
        return learning

    def _after_backward(self, learning: dict[Loop, list[Pass]], loss: Tensor, scaler: Any) -> None:
        for loop, batches in learning.items():
            loop.after_backward(batches, loss, scaler)
            started = time.perf_counter()
            if started >= self.due or loop.batches == loop.before[0] + PATIENCE:
                for one in self.loops.values():
                    one.check(self._others_learn(one))
                if trained := self.trained:
                    with live.same_random_state(loop.model):
                        for one in trained[-2:]:
                            self.news(one)
                    now = time.perf_counter()
                    self.due = now + min(2, max(NEWS_SECONDS, (now - started) / NEWS_SHARE))

    def _optimizer_made(self, result: None, args: Any, kwargs: Any) -> None:
        self.new_optimizer = id(args[0]), learners_line()
        if self.only is None and len(self.at_first) < 100:
            self._note_weights(args[0].param_groups[0]["params"])

    def _note_weights(self, weights: list[Any]) -> None:
        weights = [w for w in weights if w.requires_grad and not nn.parameter.is_lazy(w)]
        self.at_first += [(w, _sum(w)) for w in weights[-2:] if not w.is_meta]

    def _step(self, optimizer: Optimizer, args: Any, kwargs: Any) -> None:
        made = None
        if self.new_optimizer and self.new_optimizer[0] == id(optimizer):
            made, self.new_optimizer = self.new_optimizer[1], None
        if self.astray:
            self._stepped_astray(weights_of(optimizer))
        for loop in self.loops.values():
            if loop.unspent:
                loop.stepped(optimizer, made)

    def _stepped_astray(self, weights: set[Tensor]) -> None:
        for loop in self.loops.values():
            if not loop.unspent and not weights.isdisjoint(loop.model.parameters()):
                is_idle = all(is_blank(weight.grad) for weight in weights)
                self.blind_steps += not is_idle
                if loop.mistakes.keeps_happening("cut", is_idle and not loop.last):
                    self._cut(loop)
        self.astray = None

    def _cut(self, loop: Loop) -> None:
        assert self.astray
        if not loop.open or not any(weight.requires_grad for weight in loop.model.parameters()):
            return
        batch = loop.open[-1]
        first, last = batch.line, batch.loss_line if batch.is_cut else self.astray
        code = getattr(inspect.unwrap(type(loop.model).forward), "__code__", None)
        if not batch.has_graph and not batch.stack and code and not is_library(code.co_filename):
            numbers = [number for *_, number in code.co_lines() if number]
            first, last = (code.co_filename, min(numbers)), (code.co_filename, max(numbers))
        loop.mistakes.cut_graph(first, last or self.astray)

    def _scheduled(self, result: None, args: Any, kwargs: Any) -> None:
        for loop in self.loops.values():
            loop.scheduler_stepped(args[0].optimizer)

    def _others_learn(self, loop: Loop) -> bool:
        """Then this one may be their teacher."""
        return any(
            other.has_moved
            and other.lines["backward"] == loop.lines.get("backward")
            and other.last.line != loop.last.line  # type: ignore
            for other in self.loops.values()
            if other is not loop
        )


def _running_forwards() -> Iterator[nn.Module]:
    """The modules whose `forward` is running, innermost first."""
    for frame, _ in stack():
        if frame.f_code.co_name == "forward" and isinstance(frame.f_locals.get("self"), nn.Module):
            yield frame.f_locals["self"]


def _sum(weight: Tensor) -> float:
    return weight.detach().sum().item()
