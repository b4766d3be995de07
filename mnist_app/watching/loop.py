"""Follow one model through a loop that we cannot see, from its passes, gradients and steps."""

import time
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from mnist_app.adopting import live
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import Curves, LayerHealth, Watched
from mnist_app.watching.examples import FIRST_TEST, TOTAL, Examples, labels_of, pixel_range
from mnist_app.watching.history import History, Stretch
from mnist_app.watching.mistakes import (
    MAX_LABELS,
    PATIENCE,
    SURE,
    Mistakes,
    all_weights,
    is_blank,
)
from mnist_app.watching.passes import Line, Pass, guesses, learners_line, loss_of
from mnist_app.watching.twin import Twin

LOOK_SECONDS = 0.25  # between two looks at the layers, at least
LOOK_SHARE = 0.01  # of the time, at most
JUDGE_EVERY = 8  # batches; checking the answers to each would slow a small model
MAX_UNSPENT = 256  # batches
LONGEST_STEP = 2000  # batches whose gradients somebody might mean to add up
MODAL = (nn.modules.dropout._DropoutNd, nn.modules.batchnorm._BatchNorm)


class Loop:
    """It outlasts a `with` block, so that the curves go on if the model is trained again."""

    model: nn.Module
    twin: Twin
    start: dict[str, Tensor]  # a part of each weight that has not moved yet
    count: int  # of all the weights

    def __init__(self) -> None:
        self.history, self.examples = History(), Examples()
        self.seen = self.batches = self.steps = 0
        self.seconds = self.rate = 0.0
        self.loader_size = 0  # examples in an epoch, if a DataLoader gives them
        self.optimizer, self.criterion = "sgd", ""
        self.pixel_range: tuple[float, float] | None = None
        self.weights_at_end = ""

    def begin(self, model: nn.Module) -> None:
        self.model, self.mistakes, self.started = model, Mistakes(), time.perf_counter()
        self.modal = [layer for layer in model.modules() if isinstance(layer, MODAL)]
        self.before = self.batches, self.steps
        self.open: list[Pass] = []  # not yet known to be training or a test
        self.unspent: list[Pass] = []  # their gradients are waiting for a step
        self.last: Pass | None = None  # of training
        self.held: set[Tensor] = set()  # the weights that optimisers hold
        self.lines: dict[str, Line] = {}  # the latest "backward", "step" and "scheduler"
        self.stale = self.looking = self.has_moved = False
        self.stepper: Optimizer | None = None
        self.holds_witness = True
        self.wasted = self.scheduled = 0
        self.due = self.look_cost = 0.0

    @property
    def was_trained(self) -> bool:
        return self.batches > self.before[0]

    def mode(self) -> bool | None:
        training = self.model.training
        agree = not self.modal or any(layer.training for layer in self.modal) == training
        return training if agree else None

    def before_backward(self) -> None:
        if not self.last:
            return
        if self.unspent and not self.held and not torch.equal(self.witness, self.witnessed):
            self._step_ended()  # by hand
        if is_blank(self.witness.grad):
            self.wasted += bool(self.unspent)
            self.stale, self.unspent = False, []

    def after_backward(self, learning: list[Pass], loss: Tensor) -> None:
        batch = learning[-1]
        if self.stale or not self.has_moved:
            self.lines["backward"] = learners_line()
        if not self.last:
            self._meet(batch)
        self.last, self.criterion = batch, batch.criterion
        self.unspent += learning
        if len(self.unspent) > MAX_UNSPENT:
            self._learn()
        if not self.held:
            self.witnessed = self.witness.detach().clone()

        size = batch.logits.shape[0] * len(learning)
        self.seen += size
        self.batches += 1
        stretch = self.history.now_training()
        # Their loss function's own value, unless terms were added to it: accumulation divides it.
        is_sum = loss.grad_fn is not None and loss.grad_fn.name().startswith("Add")
        value = loss if batch.loss is None or is_sum else batch.loss
        stretch.add(self.seen, size, (value.mean() if value.dim() else value).item())
        stretch.rate = self.rate
        is_early = len(self.mistakes.labels) < MAX_LABELS and self.batches - self.before[0] < 1000
        if is_early or stretch.batches % JUDGE_EVERY == 1:
            self._judge_training(stretch, batch, is_early)
        if not self.looking and time.perf_counter() >= self.due:
            started, self.looking = time.perf_counter(), True
            self.twin.before_step(self.model)
            self.look_cost = time.perf_counter() - started

    def stepped(self, optimizer: Optimizer) -> None:
        if not self.unspent:
            return
        groups = optimizer.param_groups
        if optimizer is not self.stepper or self.looking:
            weights = {weight for group in groups for weight in group["params"]}
            if weights.isdisjoint(self.model.parameters()):
                is_idle = all(weight.grad is None for weight in weights)
                self.mistakes.other_weights(is_idle and not self.has_moved, learners_line())
                return
            self.held |= weights
            self.stepper, self.lines["step"] = optimizer, learners_line()
            self.holds_witness = self.witness in self.held
            name = type(optimizer).__name__.lower()
            self.optimizer = "momentum" if name == "sgd" and groups[0].get("momentum") else name
        self.rate = float(groups[-1].get("lr") or 0)
        self._step_ended()

    def scheduler_stepped(self, optimizer: Optimizer) -> None:
        if optimizer.param_groups[0]["params"][0] in self.held:
            self.scheduled += 1
            steps = self.steps - self.before[1]
            if self.scheduled > steps / 2:
                has_fallen = self.rate < self.mistakes.highest_rate / 50
                is_new = has_fallen and not self.mistakes.collapsed_at
                epoch = self.seen / self.epoch_size() if is_new else 0
                self.mistakes.rate(self.rate, steps, epoch, learners_line())

    def tested(self, batch: Pass) -> None:
        """A pass that nothing was learnt from."""
        if self.last and batch.inputs.data_ptr() == self.last.inputs.data_ptr():
            return  # the same batch again
        labels, numbers = batch.labels(), self.examples.numbers(batch.inputs)
        is_digits = batch.logits.shape[1:] == (10,) and bool(numbers.max() < TOTAL)
        if labels is None and is_digits and (not batch.training or numbers.min() >= FIRST_TEST):
            labels = labels_of(numbers).to(batch.logits.device)
        is_only_a_try = batch.training and batch.graph and not batch.seen
        if is_only_a_try or (labels is None and batch.loss is None):
            return
        if self.examples.are_learnt(batch.inputs, numbers):
            return
        stretch = self.history.validation_at(batch.seen)
        if self.has_moved and batch.seen:
            self.mistakes.mode_in_test(batch, self.twin.modal)
            if not stretch.batches:
                self.mistakes.scaling(self.pixel_range, batch)
        criterion = batch.criterion or self.criterion
        if batch.loss is not None:
            stretch.add(batch.seen, len(batch.logits), batch.loss.mean().item())
        elif labels is not None:
            stretch.add(batch.seen, len(labels), loss_of(batch.logits, labels, criterion))
        if labels is not None:
            _judge(stretch, guesses(batch.logits, criterion), labels)

    def check(self, others_learn: bool, finished: bool = False) -> None:
        """The rules that take too long for every step."""
        if not self.last:
            return
        batches, steps = self.batches - self.before[0], self.steps - self.before[1]
        self.mistakes.test_images(self.examples.tests_learnt(), self.last.line)
        if steps and self.mistakes.labels and batches < 2000:
            self.mistakes.order(len(self.last.logits) * batches / steps, self.last.line)
        if batches < PATIENCE and not (finished and batches > 2):
            return
        weights = all_weights(self.model)
        still = [
            name for name, start in self.start.items() if torch.equal(start, _part(weights[name]))
        ]
        self.start = {name: self.start[name] for name in still}
        if self.has_moved and steps >= PATIENCE / 2 and "step" in self.lines:
            missed = [name for name in still if weights[name] not in self.held]
            missed = [name for name in missed if not is_blank(weights[name].grad)]
            self.mistakes.left_out(missed, self.lines["step"])
        # A teacher gets gradients and stays still, and so does a model whose input is studied.
        if len(still) < self.count or others_learn or self.last.inputs.requires_grad:
            return
        is_sure = finished or self.wasted >= PATIENCE / 2 or batches > LONGEST_STEP
        if steps:
            is_sure = not self.has_moved and steps >= SURE
        if is_sure and "wrong-parameters" not in self.mistakes.found:
            self.mistakes.standing_still(batches, self.lines["backward"], self.lines.get("step"))

    def end(self) -> None:
        if self.last:
            self.before_backward()  # the last step may have been by hand
            self.twin.follow(self.model)
        self.seconds += time.perf_counter() - self.started

    def release(self) -> None:
        """Keep nothing that keeps the model alive."""
        self.weights_at_end = live.fingerprint(self.model)
        for name in ("model", "modal", "held", "stepper", "witness", "open", "unspent"):
            vars(self).pop(name, None)

    def epoch_size(self) -> int:
        return self.loader_size or self.examples.distinct()

    def curves(self) -> Curves:
        size = self.epoch_size()
        training, validation = (
            [stretch.point(size) for stretch in stretches if stretch.examples]
            for stretches in (self.history.training, self.history.validation)
        )
        return Curves.model_construct(training=training, validation=validation)

    def health(self) -> list[LayerHealth]:
        size, layers = self.epoch_size(), self.twin.health.layers if self.twin.health else []
        return [
            layer.model_copy(
                update={
                    "vitals": [v._replace(epoch=round(v.epoch / size, 5)) for v in layer.vitals]
                }
            )
            for layer in layers
        ]

    def record(self) -> dict[str, Any]:
        """What is known of this training, as fields of `Run`."""
        size, validation = self.epoch_size(), self.history.validation
        recipe = Recipe(
            epochs=max(1, round(self.seen / size)),
            lr=max(stretch.rate for stretch in self.history.training) or self.rate,
            batch_size=round(self.seen / max(1, self.steps or self.batches)),
            optimizer=self.optimizer,
            train_size=size,
        )
        watched = Watched(
            recipe=recipe,
            steps=self.steps,
            validation_count=validation[-1].judged
            if validation and validation[-1].seen == self.seen
            else 0,
            mistakes=list(self.mistakes.found),
        )
        return {
            "watched": watched,
            "learnt_test": bool(self.examples.tests_learnt()),
            "curves": self.curves(),
            "health": self.health(),
            "train_seconds": round(self.seconds, 3),
        }

    def _meet(self, batch: Pass) -> None:
        """The first gradients have come, so lazy layers have their weights."""
        weights = {
            name: w for name, w in all_weights(self.model).items() if not nn.parameter.is_lazy(w)
        }
        learning = [w for w in self.model.parameters() if not is_blank(w.grad)]
        self.witness = (learning or list(weights.values()))[-1]  # stands for them all
        self.start = {name: _part(weight).clone() for name, weight in weights.items()}
        self.count = len(weights)
        self.pixel_range = pixel_range(batch.inputs)
        self.examples.numbers(batch.inputs)
        if not self.batches:
            with live.same_random_state():
                self.twin = Twin(self.model, batch)

    def _judge_training(self, stretch: Stretch, batch: Pass, is_early: bool) -> None:
        labels = batch.labels()
        if batch.targets is None and self.examples.scaling and batch.logits.shape[1:] == (10,):
            numbers = self.examples.numbers(batch.inputs)  # the loss is their own formula
            labels = labels_of(numbers).to(batch.logits.device) if numbers.max() < TOTAL else None
        if labels is not None:
            _judge(stretch, guesses(batch.logits, batch.criterion), labels)
            if is_early:
                self.mistakes.labels += labels[:MAX_LABELS].tolist()
                self.twin.add_dots(batch.inputs, labels)

    def _step_ended(self) -> None:
        self.steps += 1
        if not self.has_moved:
            self.has_moved = not self.held or not all(is_blank(w.grad) for w in self.held)
        self.mistakes.piling(self.stale, self.lines["backward"])
        self.stale = self.holds_witness
        self._learn()
        if self.looking:
            started, self.looking = time.perf_counter(), False
            if not self.held:
                self.rate = self.twin.rate(self.model)
            with live.same_random_state():
                self.twin.after_step(self.model, self.seen)
            now = time.perf_counter()
            pause = max(LOOK_SECONDS, (self.look_cost + now - started) / LOOK_SHARE)
            self.due = now + min(pause, (now - self.started) * 2)

    def _learn(self) -> None:
        for batch in self.unspent:
            self.examples.learn(batch.inputs)
        batch, self.unspent = self.unspent[-1], []
        self.mistakes.mode_in_training(batch, self.twin.modal)


def _judge(stretch: Stretch, guessed: Tensor, labels: Tensor) -> None:
    stretch.judged += labels.shape[0]
    stretch.right += int(torch.count_nonzero(guessed == labels))


def _part(weight: Tensor) -> Tensor:
    """Enough of a weight to tell whether it moves."""
    return weight.detach().flatten()[:: 1 + weight.numel() // 4096].cpu()
