"""Hear of each forward pass, loss, `backward` and step in this process.

Nothing is put on the model itself, so the learner can still copy, pickle and script it.
"""

import functools
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.optim import Optimizer, lr_scheduler
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader

from mnist_app.adopting import live
from mnist_app.watching.loop import Loop
from mnist_app.watching.mistakes import PATIENCE
from mnist_app.watching.passes import Pass, first_tensor, guesses, learners_line

OF_CLASSES = ("cross_entropy", "nll_loss")
LOSSES = (*OF_CLASSES, "mse_loss", "binary_cross_entropy", "binary_cross_entropy_with_logits")
NEWS_SECONDS = 0.25
NEWS_SHARE = 0.01  # of the time, at most

_earlier: weakref.WeakKeyDictionary[nn.Module, Loop] = weakref.WeakKeyDictionary()


class Mark:
    """Lives as long as the graph of a forward pass."""


class Hooks:
    """Follows `model`, or with None every model that is trained. `news` is called now and then."""

    busy = False  # what we do with PyTorch ourselves is not the learner's

    def __init__(self, model: nn.Module | None, news: Callable[[Loop], object]):
        self.only, self.news = getattr(model, "_orig_mod", model), news  # from `torch.compile`
        self.loops: dict[nn.Module, Loop] = {}
        self.is_whole: weakref.WeakKeyDictionary[nn.Module, bool] = weakref.WeakKeyDictionary()
        self.arguments: weakref.WeakKeyDictionary[nn.Module, dict[str, str]]
        self.arguments = weakref.WeakKeyDictionary()
        self.latest: tuple[Loop, Pass] | None = None
        self.loader_size, self.due = 0, 0.0
        self.fault: Exception | None = None
        self.undo = ExitStack()

    def attach(self) -> None:
        call, forward = nn.Module.__call__, self.guarded(self._forward)

        def call_any_layer(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
            output = call(module, *args, **kwargs)
            if not is_compiling() and self.is_whole.get(module, True):
                forward(module, args or kwargs, output)
            return output

        self._replace(nn.Module, "__call__", call_any_layer)  # a global hook would slow each layer
        self.undo.enter_context(register_optimizer_step_post_hook(self.guarded(self._step)))
        for name in LOSSES:
            self._after(F, name, functools.partial(self._loss, name))
        for name in ("__eq__", "eq"):
            self._after(Tensor, name, self._compared)
        for scheduler in (lr_scheduler.LRScheduler, lr_scheduler.ReduceLROnPlateau):
            self._after(scheduler, "step", self._scheduled)
        self._after(DataLoader, "__iter__", self._loading)
        self._after(nn.Module, "__init__", self._made)
        self._around_gradients("backward")
        self._around_gradients("grad")

    def finish(self, is_complete: bool) -> None:
        """Take every hook off, and settle what was still open."""
        self.undo.close()
        for loop in self.loops.values():
            self.guarded(self._settle)(loop, everything=True)
            self.guarded(loop.end)()
        for loop in self.loops.values():
            self.guarded(loop.check)(self._others_learn(loop), is_complete)

    def guarded(self, listener: Callable[..., Any]) -> Callable[..., Any]:
        """A fault of ours ends the watching, and never the training."""

        def listen(*args: Any, **kwargs: Any) -> Any:
            if Hooks.busy or self.fault:
                return None
            Hooks.busy = True
            try:
                return listener(*args, **kwargs)
            except Exception as error:
                self.fault = error
            finally:
                Hooks.busy = False

        return listen

    def _replace(self, owner: Any, name: str, function: Callable[..., Any]) -> None:
        if name in vars(owner):
            self.undo.callback(setattr, owner, name, vars(owner)[name])
        else:
            self.undo.callback(delattr, owner, name)
        setattr(owner, name, functools.wraps(getattr(owner, name))(function))

    def _after(self, owner: Any, name: str, listener: Callable[..., None]) -> None:
        original, listen = getattr(owner, name), self.guarded(listener)

        def call(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            if not is_compiling():
                listen(result, args, kwargs)
            return result

        self._replace(owner, name, call)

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

        self._replace(torch.autograd, name, call)

    def _made(self, result: None, args: Any, kwargs: Any) -> None:
        """Note the plain values that a model's own `__init__` was given."""
        for frame in _frames_of("__init__"):
            if frame.f_locals["self"] is args[0]:
                values = frame.f_locals | frame.f_locals.get("kwargs", {})
                self.arguments[args[0]] = live.literals(values)

    def _meet(self, module: nn.Module) -> None:
        """Tell a whole model from its layers, by whose `forward` is running."""
        callers = [frame.f_locals["self"] for frame in _frames_of("forward")]
        if self.only is not None:
            is_whole = getattr(module, "_orig_mod", module) is self.only
            callers = [caller for caller in callers if caller is self.only]
        else:
            is_whole = not callers and any(True for _ in module.parameters())
        self.is_whole[module] = is_whole
        called = [frame.f_locals["self"] for frame in _frames_of("_call_impl")]
        if callers and (model := callers[-1]) not in [*called, *self.is_whole]:
            self.is_whole[model] = False  # `model.forward(x)` goes past PyTorch's hooks

            def direct(output: Any, args: Any, kwargs: Any) -> None:
                if args[0] is model:
                    self._passed(model, args[1:], output)

            self._after(type(model), "forward", direct)

    def _forward(self, module: nn.Module, args: Any, output: Any) -> None:
        if module in self.loops:
            return self._passed(module, args, output)
        if module not in self.is_whole:
            self._meet(module)
        if self.is_whole[module]:
            self._passed(module._modules.get("_orig_mod") or module, args, output)

    def _passed(self, model: nn.Module, args: Any, output: Any) -> None:
        inputs, logits = first_tensor(args), first_tensor(output)
        if inputs is None or logits is None or not logits.dim() or torch.jit.is_tracing():
            return
        if not inputs.numel() or torch._C._are_functorch_transforms_active():
            return
        if model not in self.loops:
            if logits.grad_fn is None and self.only is None:
                return
            self._begin(model)
        loop = self.loops[model]
        if loop.open:
            self._settle(loop)
        if inputs.dim() == 1 and logits.shape != inputs.shape:  # one example, and no batch
            inputs, logits_of_batch = inputs[None], logits.detach()[None]
        else:
            logits_of_batch = logits.detach()
        batch = Pass(inputs, logits_of_batch, learners_line(), loop.mode(), loop.seen)
        if (node := logits.grad_fn) is not None:
            batch.graph = weakref.ref(node.metadata.setdefault("watched", Mark()))  # type: ignore
        loop.open.append(batch)
        self.latest = loop, batch

    def _begin(self, model: nn.Module) -> None:
        loop = _earlier.get(model)
        if not loop or loop.weights_at_end != live.fingerprint(model):  # it was changed meanwhile
            loop, before = Loop(), loop
            if before:
                loop.examples = before.examples  # what it has seen, it may still know
        self.loops[model] = _earlier[model] = loop
        loop.begin(model)

    def _settle(self, loop: Loop, everything: bool = False) -> None:
        """A pass that `backward` can no longer reach was a test."""
        passes, loop.open = loop.open, []
        for batch in passes:
            if batch.graph and batch.graph() and not everything:
                loop.open.append(batch)
            else:
                loop.tested(batch)

    def _loss(self, name: str, loss: Tensor, args: Any, kwargs: Any) -> None:
        if not self.latest or self.latest[1].loss is not None:
            return
        loop, batch = self.latest
        given, targets = [*args, *kwargs.values()][:2]
        if targets.numel() > 1 and targets.shape[0] != batch.logits.shape[0]:
            return
        batch.targets, batch.loss, batch.criterion = targets, loss.detach(), name
        if targets.requires_grad:
            batch.targets = targets.detach()
        if kwargs.get("reduction") == "sum" or kwargs.get("size_average") is False:
            batch.loss = batch.loss / (len(given) if name in OF_CLASSES else given.numel())
        if batch.graph and loop.batches - loop.before[0] < PATIENCE:
            loop.mistakes.loss(name, given.detach(), learners_line())

    def _compared(self, result: Any, args: Any, kwargs: Any) -> None:
        """In `guesses == labels`, a test shows its labels without any loss."""
        if not self.latest or self.latest[1].targets is not None or len(args) != 2:
            return
        loop, batch = self.latest
        size = len(batch.logits)
        if batch.logits.dim() <= 2 and all(
            isinstance(a, Tensor) and a.numel() == size for a in args
        ):
            guessed = guesses(batch.logits, loop.criterion).cpu()
            for one, other in (args, args[::-1]):
                if torch.equal(one.flatten().long().cpu(), guessed):
                    batch.targets = other.detach().to(batch.logits.device)

    def _loading(self, result: Any, args: Any, kwargs: Any) -> None:
        loader = args[0]
        self.loader_size = len(loader.sampler) if hasattr(loader.sampler, "__len__") else 0

    def _before_backward(self, losses: Any, wanted: Any) -> Any:
        loss = losses if isinstance(losses, Tensor) else losses[0]
        if isinstance(wanted, Tensor | list | tuple):  # perhaps only the input's gradient
            tensors = [wanted] if isinstance(wanted, Tensor) else wanted
            if not any(isinstance(tensor, nn.Parameter) for tensor in tensors):
                return None
        waiting = [
            (loop, batch) for loop in self.loops.values() for batch in loop.open if batch.graph
        ]
        if len(waiting) > 1 or (waiting and not (waiting[0][0].last and len(self.loops) == 1)):
            marks = set(_marks(loss))
            waiting = [(loop, batch) for loop, batch in waiting if batch.graph() in marks]  # type: ignore
        learning: dict[Loop, list[Pass]] = {}
        for loop, batch in waiting:
            learning.setdefault(loop, []).append(batch)
            loop.open = [other for other in loop.open if other is not batch]
        for loop in learning:
            if loop.open and not loop.unspent:
                self._settle(loop, everything=loop.open[0].seen < loop.seen)
            loop.before_backward()
        return (learning, loss) if learning else None

    def _after_backward(self, learning: dict[Loop, list[Pass]], loss: Tensor) -> None:
        for loop, batches in learning.items():
            if not loop.batches:
                loop.loader_size = self.loader_size
            loop.after_backward(batches, loss)
            started = time.perf_counter()
            if started >= self.due or loop.batches - loop.before[0] == PATIENCE:
                loop.check(self._others_learn(loop))
                with live.same_random_state():
                    self.news(loop)
                now = time.perf_counter()
                self.due = now + min(2, max(NEWS_SECONDS, (now - started) / NEWS_SHARE))

    def _step(self, optimizer: Optimizer, args: Any, kwargs: Any) -> None:
        for loop in self.loops.values():
            loop.stepped(optimizer)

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


def _frames_of(name: str) -> Iterator[Any]:
    """The running methods of modules that have this name, innermost first."""
    frame: Any = sys._getframe(1)
    while frame := frame.f_back:
        if frame.f_code.co_name == name and isinstance(frame.f_locals.get("self"), nn.Module):
            yield frame


def _marks(loss: Tensor) -> Iterator[Mark]:
    """Those of the passes that a loss was computed from."""
    nodes, met = [loss.grad_fn], {None, loss.grad_fn}
    while nodes and (node := nodes.pop()):
        if "watched" in node.metadata:  # type: ignore[operator]
            yield node.metadata["watched"]  # type: ignore[index]
        earlier = {other for other, _ in node.next_functions} - met
        nodes += earlier
        met |= earlier
