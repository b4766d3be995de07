"""Hear of each `backward` and step in this process, and tell the loops that they concern.

Nothing is put on the model itself, so the learner can still copy, pickle and script it.
"""

import inspect
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer, lr_scheduler
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader

from mnist_app.adopting import arguments, live
from mnist_app.checkup.lines import Line, is_library, learners_line
from mnist_app.checkup.loop_rules import PATIENCE, SURE
from mnist_app.findings import Finding
from mnist_app.training.outputs import tensors_in
from mnist_app.watching import graphs, judging
from mnist_app.watching.deliveries import Deliveries
from mnist_app.watching.forwards import Forwards
from mnist_app.watching.loop import Loop, is_blank, weights_of
from mnist_app.watching.passes import Pass
from mnist_app.watching.patches import Patches
from mnist_app.watching.serving import Serving

NEWS_SECONDS = 0.25
NEWS_SHARE = 0.01  # of the time, at most
NOTHING = "Nothing was trained: no `backward` reached the model."
CUT_OFF = "There is no run, as the model could not learn."
UNSEEN = (
    "Weights moved, but in passes that could not be seen, as in a compiled step. So there are no "
    "curves, and no run. Compile only the model, and call it as `model(x)`."
)


class Hooks:
    """Follows `model`, or with None every model that is trained. `news` is called now and then."""

    def __init__(self, model: nn.Module | None, news: Callable[[Loop], object]):
        self.only = None if model is None else live.unwrapped(model)
        self.news, self.patches, self.deliveries = news, Patches(), Deliveries()
        self.guarded = self.patches.guarded
        self.serving = Serving(self.guarded(self.deliveries.served))
        self.forwards = Forwards(self.only, self.patches, self.deliveries)
        self.loops = self.forwards.loops
        self.scaled: tuple[int, Tensor, Any] | None = None  # by a GradScaler
        self.new_optimizer: tuple[int, Line] | None = None
        self.astray: Line | None = None  # a `backward` that reached no pass, since the last step
        self.blind_steps = 0
        self.at_first: list[tuple[Tensor, float]] = []  # weights, and their sums
        self.told: dict[Loop, int] = {}  # each one's batches, at its latest news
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
        if any(_sum(weight) != first for weight, first in self.at_first):
            return UNSEEN
        return CUT_OFF if self.findings else NOTHING

    def ran_a_copy(self, loop: Loop) -> bool:
        """Whether the script ran a copy of the model, and none with its final weights."""
        copies = self.forwards.copies
        is_alone = len(self.trained) == 1 and bool(copies)
        return is_alone and live.fingerprint(loop.model) not in copies.values()

    def attach(self) -> None:
        self.guarded(self._patch)()

    def finish(self, is_complete: bool) -> None:
        """Take every hook off, and settle what was still open."""
        self.patches.close()
        self.guarded(self._finish)(is_complete)

    def release(self) -> None:
        for loop in self.loops.values():
            loop.release()
        self.at_first, self.forwards.latest, self.deliveries.recent = [], None, ()

    def _patch(self) -> None:
        patches = self.patches
        self.forwards.attach()
        patches.enter_context(arguments.noting())
        patches.enter_context(register_optimizer_step_post_hook(self.guarded(self._step)))
        patches.after(Optimizer, "__init__", self._optimizer_made)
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
        for loop in self.trained if is_complete and not self.forwards.others_were_tested else ():
            assert loop.last
            loop.journal.check_tests(loop.last, may_test_later=self.only is not None)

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
            if not loss.requires_grad and self.forwards.latest:  # PyTorch will raise an error
                self._cut(self.forwards.latest[0])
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
        if self.forwards.latest and self.forwards.latest[1].result == id(loss):
            loop, batch = self.forwards.latest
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
            if time.perf_counter() >= self.due or loop.batches == loop.before[0] + PATIENCE:
                self._tell()

    def _tell(self) -> None:
        started = time.perf_counter()
        for loop in self.loops.values():
            if self.told.get(loop) != loop.batches:
                self.told[loop] = loop.batches
                loop.check(self._others_learn(loop))
                if loop in self.trained:
                    with live.same_random_state(loop.model):
                        self.news(loop)
        if self.trained:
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


def _sum(weight: Tensor) -> float:
    return weight.detach().sum().item()
