"""Follow one model through a loop that we cannot see, from its passes, gradients and steps."""

import time
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.amp import GradScaler
from torch.optim import Optimizer

from mnist_app.adopting import live
from mnist_app.checkup import data_rules
from mnist_app.checkup.lines import Line, learners_line
from mnist_app.checkup.loop_rules import OF_CLASSES, PATIENCE, SURE, Mistakes
from mnist_app.findings import Finding
from mnist_app.runs.classifier import SIDE
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import LayerHealth, Watched
from mnist_app.watching.examples import Examples, pixel_range
from mnist_app.watching.journal import Journal
from mnist_app.watching.passes import Pass
from mnist_app.watching.twin import Twin

LOOK_SECONDS = 0.25  # between two looks at the layers, at least
LOOK_SHARE = 0.01  # of the time, at most
MAX_UNSPENT = 256  # passes
LONGEST_STEP = 2000  # batches whose gradients somebody might mean to add up
MODAL = (nn.modules.dropout._DropoutNd, nn.modules.batchnorm._BatchNorm)
MILD = ("no-activation", "unused-layer", "mixed-images")  # these explain no failure


class Loop:
    """It outlasts a `with` block, so that the curves go on if the model is trained again."""

    model: nn.Module
    twin: Twin
    start: dict[str, Tensor]  # a part of each weight that has not moved yet
    count: int  # of all the weights

    def __init__(self, examples: Examples) -> None:
        self.journal = journal = Journal(examples)
        self.examples, self.history, self.samples = examples, journal.history, journal.samples
        self.curves, self.epochs = journal.curves, journal.epochs
        self.epoch_size = journal.epoch_size
        self.seen = self.batches = self.steps = 0
        self.step_size = 0  # examples in the first step
        self.seconds = self.rate = 0.0
        self.settings: dict[str, Any] = {"optimizer": "sgd", "weight_decay": 0}
        self.output = 0  # which of the model's outputs the loss judges
        self.weights_at_end = ""

    def begin(self, model: nn.Module) -> None:
        self.model, self.mistakes, self.started = model, Mistakes(), time.perf_counter()
        self.journal.begin(self.mistakes)
        self.modal = [layer for layer in model.modules() if isinstance(layer, MODAL)]
        self.before = self.batches, self.steps
        self.open: list[Pass] = []  # not yet known to be training or a test
        self.unspent: list[Pass] = []  # their gradients are waiting for a step
        self.last: Pass | None = None  # of training
        self.held: set[Tensor] = set()  # the weights that optimisers hold
        self.lines: dict[str, Line] = {}  # the latest "backward" and "step"
        self.stale = self.looking = self.has_moved = False
        self.lap: object = None  # the DataLoader that was started last, at its latest pass
        self.stepper: Optimizer | None = None
        self.holds_witness = self.changes_inputs = True
        self.wasted = self.scheduled = 0
        self.due = self.look_cost = 0.0

    @property
    def was_trained(self) -> bool:
        return self.batches > self.before[0]

    @property
    def is_early(self) -> bool:
        return self.batches - self.before[0] < PATIENCE

    @property
    def findings(self) -> list[Finding]:
        return list(self.mistakes.found.values())

    @property
    def criterion(self) -> str:
        return self.journal.criterion

    @property
    def task(self) -> Literal["classes", "image", "noise", "other"]:
        """It sorts into classes, makes an image of an image, makes one of noise, or none."""
        assert self.last
        if self.history.training and self.history.training[-1].judged:
            return "other" if self.journal.is_critic else "classes"
        if self.last.has_images:
            return "image" if self.last.returns_images else "other"
        return "noise" if self.last.logits[0].numel() >= SIDE * SIDE else "other"

    def mode(self) -> bool | None:
        training = self.model.training
        agree = not self.modal or any(layer.training for layer in self.modal) == training
        return training if agree else None

    def settle(self, everything: bool = False) -> None:
        """A pass that `backward` can no longer reach was a test."""
        passes, self.open = self.open, []
        for batch in passes:
            if batch.mark() and not everything:
                self.open.append(batch)
            else:
                self._tested(batch)

    def before_backward(self) -> None:
        if not self.last:
            return
        if self.unspent and not self.held and not torch.equal(self.witness, self.witnessed):
            self._step_ended()  # by hand
        if is_blank(self.witness.grad):
            self.stale = False
            if self.unspent:
                self.wasted += 1
                self._write_up(is_learnt=False)

    def after_backward(self, learning: list[Pass], loss: Tensor, scaler: GradScaler | None) -> None:
        batch = learning[-1]
        if self.stale or not self.has_moved:
            self.lines["backward"] = learners_line()
        if not self.last:
            self._meet(batch)
        self.last, self.journal.criterion = batch, batch.criterion
        value = self._value(batch, loss)
        for one in learning:
            one.trace()
            one.step, one.is_sampled = self.steps, self.samples.wants(self.batches)
            if one.given.requires_grad:
                one.is_fed = not one.given.is_leaf
                if one.given.is_leaf and self.has_moved and not self.model.training:
                    continue  # a saliency map, or an attack
            one.value = value
            self.seen += one.size
        self.batches += 1
        self.unspent += learning
        if len(self.unspent) > MAX_UNSPENT:
            self._write_up(is_learnt=True)
        if not self.held:
            self.witnessed = self.witness.detach().clone()
        if self.batches < 1000 and self.twin.has_two_features:
            self.twin.add_dots(batch)
        if not self.looking and (started := time.perf_counter()) >= self.due:
            self.looking = True
            self.twin.before_step(self.model, scaler.get_scale() if scaler else 1)
            self.look_cost = time.perf_counter() - started

    def stepped(self, optimizer: Optimizer, made: Line | None) -> None:
        """`made` is the line that made the optimiser, if this is its first step."""
        if not self.unspent:
            return
        groups = optimizer.param_groups
        if optimizer is not self.stepper or self.looking:
            weights = weights_of(optimizer)
            if weights.isdisjoint(self.model.parameters()):
                is_idle = all(weight.grad is None for weight in weights)
                self.mistakes.other_weights(is_idle and not self.has_moved, learners_line())
                return
            self._note_optimizer(optimizer, weights, made)
        elif self.mistakes.streaks["remade"]:
            self.mistakes.keeps_happening("remade", False)
        self.rate = float(groups[-1].get("lr") or 0)
        self._step_ended()

    def scheduler_stepped(self, optimizer: Optimizer) -> None:
        if optimizer.param_groups[0]["params"][0] in self.held:
            self.scheduled += 1
            steps = self.steps - self.before[1]
            if self.scheduled > steps / 2:
                has_fallen = self.rate < self.mistakes.highest_rate / 50
                epoch = 0.0
                if has_fallen and not self.mistakes.collapsed_at:
                    self.journal.catch_up()
                    epoch = self.seen / self.epoch_size()
                self.mistakes.rate(self.rate, steps, epoch, learners_line())

    def check(self, others_learn: bool, finished: bool = False) -> None:
        """The rules that take too long for every step."""
        if not self.last:
            return
        batches, steps = self.batches - self.before[0], self.steps - self.before[1]
        self.journal.check(self.last, self.last.size * batches / steps if steps else 0)
        if self.twin.ink and self.last.has_images and (stretches := self.history.training):
            recent, losses = stretches[-5:], [one.loss / one.examples for one in stretches]
            judged = sum(one.judged for one in recent) * (not self.journal.is_critic)
            accuracy = sum(one.right for one in recent) / judged if judged else None
            message = data_rules.unscaled(self.twin.ink, losses, accuracy, batches, finished)
            self.mistakes.report("unscaled", self.last.line, message if self.has_moved else None)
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
        if len(still) < self.count or others_learn or self.last.given.requires_grad:
            return
        is_sure = finished or self.wasted >= PATIENCE / 2 or batches > LONGEST_STEP
        if steps:
            is_sure = not self.has_moved and steps >= SURE
        if is_sure and "wrong-parameters" not in self.mistakes.found:
            self.mistakes.standing_still(batches, self.lines["backward"], self.lines.get("step"))

    def end(self) -> None:
        if self.last:
            self.before_backward()  # the last step may have been by hand
            self._write_up(is_learnt=False)
        self.settle(everything=True)
        self.journal.catch_up()
        self.journal.scores.close()
        self.journal.is_over = True
        self.seconds += time.perf_counter() - self.started
        if self.last:
            self.twin.follow(self.model)
            if self.task != "noise" and not self.journal.is_critic:
                self.examples.match_strangers()
                self.journal.scores.match_strangers()

    def release(self) -> None:
        """Keep nothing that keeps the model alive."""
        self.weights_at_end = live.fingerprint(self.model)
        for name in ("model", "modal", "held", "stepper", "witness", "open", "unspent"):
            vars(self).pop(name, None)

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
        size, distinct = self.epoch_size(), self.examples.distinct()
        recipe = Recipe(
            epochs=max(1, round(self.seen / size)),
            lr=max(stretch.rate for stretch in self.history.training) or self.rate,
            batch_size=self.step_size or round(self.seen / self.batches),
            train_size=distinct if 0 < distinct < 0.9 * size else size,
            augment=self.journal.is_augmented,
            **self.settings,
        )
        named = self.journal.scores.named(size)
        score = next((held.curve[-1] for held in named.values()), None)
        watched = Watched(
            recipe=recipe,
            steps=self.steps,
            validation_count=score.judged if score and score.seen == self.seen else 0,
            mistakes=[kind for kind in self.mistakes.found if kind not in MILD],
        )
        return {
            "watched": watched,
            "learnt_test": bool(self.examples.tests_learnt()),
            "curves": self.curves(),
            "epochs": self.epochs(),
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
        live.note_learning(self.model)
        self.changes_inputs = not torch.equal(batch.given, batch.inputs)
        self.journal.pixel_range = pixel_range(batch.inputs)
        self.settings["seed"] = seed if (seed := torch.initial_seed()) < 2**32 else 0
        self.settings["freeze"] = tuple(
            name
            for name, layer in self.model.named_children()
            if {weight.requires_grad for weight in layer.parameters()} == {False}
        )
        if not self.batches:
            self.twin = Twin(self.model, batch)
        if self.twin.health:
            is_classifier = batch.result and batch.criterion in OF_CLASSES
            classes = batch.logits.shape[1] if is_classifier and batch.logits.dim() == 2 else None
            for finding in live.findings(self.model, batch.inputs, classes):
                # "wrong-loss" names a softmax at the loss's line, and noise may well be meant.
                if finding.kind not in ("softmax-output", "by-chance"):
                    self.mistakes.found.setdefault(finding.kind, finding)

    def _value(self, batch: Pass, loss: Tensor) -> float:
        """Their loss function's own value, unless terms were added: accumulation divides it."""
        if batch.loss is not None and id(loss) == batch.result and not self.is_early:
            return batch.loss
        is_sum = loss.grad_fn is not None and loss.grad_fn.name().startswith(("Add", "Sub"))
        self.journal.has_added_terms = is_sum
        if batch.loss is not None and not is_sum:
            return batch.loss
        return (loss.mean() if loss.dim() else loss).item() / (batch.size if batch.is_summed else 1)

    def _note_optimizer(
        self, optimizer: Optimizer, weights: set[Tensor], made: Line | None
    ) -> None:
        name, group, before = type(optimizer).__name__, optimizer.param_groups[-1], self.stepper
        has_memory = name != "LBFGS" and any(
            isinstance(value, Tensor)
            for state in optimizer.state.values()
            for value in state.values()
        )
        is_same = before and weights_of(before) == weights and self.rate == group.get("lr")
        self.mistakes.remade(name, bool(made and has_memory and is_same), made or ("", 0))
        self.held |= weights
        self.stepper, self.lines["step"] = optimizer, learners_line()
        self.holds_witness = self.witness in self.held
        has_momentum = name == "SGD" and group.get("momentum")
        self.settings["optimizer"] = "momentum" if has_momentum else name.lower()
        self.settings["weight_decay"] = float(group.get("weight_decay") or 0)

    def _tested(self, batch: Pass) -> None:
        last, scoring = self.last, self.journal.scores.open
        is_in_a_test = scoring and scoring.first.seen == batch.seen
        if (
            last
            and not is_in_a_test
            and batch.given.data_ptr() == last.given.data_ptr()
            and batch.size <= last.size
        ):
            return  # the same batch again
        is_only_a_try = batch.training and batch.has_graph and not batch.seen
        if is_only_a_try or batch.given.requires_grad:
            return
        batch.trace()
        if self.journal.tested(batch) and self.has_moved and batch.seen:
            self.mistakes.mode_in_test(batch.training, self.twin.modal, batch.line)

    def _step_ended(self) -> None:
        self.steps += 1
        self.step_size = self.step_size or self.seen
        if not self.has_moved:
            self.has_moved = not self.held or not all(is_blank(w.grad) for w in self.held)
        if self.stale or self.mistakes.streaks["piling"]:
            self.mistakes.piling(self.stale, self.lines["backward"])
        self.stale = self.holds_witness
        if self.looking:
            started, self.looking = time.perf_counter(), False
            if not self.held:
                self.rate = self.twin.rate(self.model)
            self.twin.after_step(self.model, self.seen)
            now = time.perf_counter()
            pause = max(LOOK_SECONDS, (self.look_cost + now - started) / LOOK_SHARE)
            self.due = now + min(pause, (now - self.started) * 2)
        if self.twin.modal:
            batch = self.unspent[-1]
            self.mistakes.mode_in_training(batch.training, self.twin.modal, batch.line)
        self._write_up(is_learnt=True)

    def _write_up(self, is_learnt: bool) -> None:
        batches, self.unspent = self.unspent, []
        for batch in batches:
            batch.is_learnt, batch.rate = is_learnt, self.rate
        if batches:
            self.journal.trained(batches)


def weights_of(optimizer: Optimizer) -> set[Tensor]:
    return {weight for group in optimizer.param_groups for weight in group["params"]}


def all_weights(model: nn.Module) -> dict[str, nn.Parameter]:
    """With those of layers in a plain list, which `parameters()` misses."""
    weights = dict(model.named_parameters())
    for prefix, module in model.named_modules():
        for name, value in vars(module).items():
            for place, layer in enumerate(value if isinstance(value, list | tuple) else ()):
                if isinstance(layer, nn.Module):
                    weights |= layer.named_parameters(f"{prefix}.{name}[{place}]".lstrip("."))
    return weights


def is_blank(gradient: Tensor | None) -> bool:
    return gradient is None or not torch.count_nonzero(gradient.to_dense())


def _part(weight: Tensor) -> Tensor:
    """Enough of a weight to tell whether it moves."""
    return weight.detach().flatten()[:: 1 + weight.numel() // 4096].cpu()
