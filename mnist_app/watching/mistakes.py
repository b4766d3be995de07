"""The check-up of a loop. A false alarm is worse than a miss, so each rule waits to be sure."""

import linecache
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from mnist_app.watching.examples import pixel_range
from mnist_app.watching.passes import Line, Pass

SURE = 3  # times in a row
PATIENCE = 20  # batches
COLLAPSED = 99  # times below the highest learning rate
MAX_LABELS = 20_000  # kept to see their order


@dataclass(frozen=True)
class Finding:
    kind: str
    line: int
    message: str
    file: str  # "" in a notebook
    code: str  # the text of that line

    def __str__(self) -> str:
        place = f"{self.file}, line" if self.file else "Line"
        return f"{place} {self.line}, `{self.code}`: {self.message}"


class Mistakes:
    """Each method is a rule, and is told what has just happened."""

    def __init__(self) -> None:
        self.found: dict[str, Finding] = {}
        self.streaks: Counter[str] = Counter()
        self.labels: list[int] = []
        self.highest_rate = 0.0
        self.collapsed_at: tuple[int, float] | None = None  # a step, and its epoch

    def report(self, kind: str, line: Line, message: str) -> None:
        if kind not in self.found:
            file, number = line
            name = Path(file).name if Path(file).is_file() and "ipykernel" not in file else ""
            code = linecache.getline(file, number).strip()
            self.found[kind] = Finding(kind, number, message, name, code)

    def keeps_happening(self, what: str, happened: bool) -> bool:
        self.streaks[what] = self.streaks[what] + 1 if happened else 0
        return self.streaks[what] >= SURE

    def piling(self, piled: bool, backward: Line) -> None:
        if self.keeps_happening("piling", piled):
            message = (
                f"Gradients pile up: {SURE} steps in a row also used those of the steps before, "
                "because `backward` adds to what is there. Call `optimizer.zero_grad()` (or "
                "`model.zero_grad()`) before this line."
            )
            self.report("no-zero-grad", backward, message)

    def standing_still(self, batches: int, backward: Line, step: Line | None) -> None:
        evidence = f"Gradients were computed for {batches} batches, but no weight has moved."
        fix = "Call `optimizer.step()` after this line."
        if step:
            fix = f"Line {step[1]} finds no gradients. Call `zero_grad()` after it, not before."
        self.report("no-step", backward, f"{evidence} {fix}")

    def other_weights(self, has_others: bool, step: Line) -> None:
        if self.keeps_happening("other weights", has_others):
            message = (
                "This optimiser holds none of the model's weights, so the model does not learn. "
                "Was the model made again after it? Make the optimiser after the model, from "
                "`model.parameters()`."
            )
            self.report("wrong-parameters", step, message)

    def left_out(self, names: list[str], step: Line) -> None:
        if names:
            more = f" and {len(names) - 1} more" if names[1:] else ""
            message = (
                f"This optimiser misses weights that get gradients and never move: `{names[0]}`"
                f"{more}. Make it from `model.parameters()` once the model is complete, and keep "
                "lists of layers in `nn.ModuleList`. To freeze one, use `requires_grad_(False)`."
            )
            self.report("wrong-parameters", step, message)

    def mode_in_training(self, batch: Pass, modal: str) -> None:
        if modal and self.keeps_happening("eval", batch.training is False):
            message = (
                f"The model is learning in evaluation mode, so its {modal} is switched off. Call "
                "`model.train()` at the start of each epoch: `model.eval()` lasts until you do."
            )
            self.report("eval-while-training", batch.line, message)

    def mode_in_test(self, batch: Pass, modal: str) -> None:
        if modal and batch.training:
            message = (
                f"The model is tested in training mode, so its {modal} disturbs the answers. Call "
                "`model.eval()` before the test, and `model.train()` after it."
            )
            self.report("training-while-testing", batch.line, message)

    def scaling(self, trained_on: tuple[float, float] | None, test: Pass) -> None:
        if not trained_on or not (tested_on := pixel_range(test.inputs)):
            return
        (low, high), (test_low, test_high) = trained_on, tested_on
        if max(abs(low - test_low), abs(high - test_high)) > 0.4 * (high - low) > 0:
            message = (
                f"These images have pixels from {test_low:.3g} to {test_high:.3g}, but those in "
                f"training went from {low:.3g} to {high:.3g}. Scale both alike, with the same "
                "`Normalize`."
            )
            self.report("scaling-mismatch", test.line, message)

    def test_images(self, count: int, forward: Line) -> None:
        if count:
            message = (
                f"The model learns from MNIST's test images ({count:,} so far), so they can no "
                "longer test it. Train only on the set with `train=True`."
            )
            self.report("trained-on-test", forward, message)

    def order(self, step_size: float, forward: Line) -> None:
        if len(self.labels) < 100:
            return
        stretch = len(self.labels) / (1 + sum(a != b for a, b in pairwise(self.labels)))
        commonest = max(Counter(self.labels).values()) / len(self.labels)
        if stretch >= max(10, 1.5 * step_size) and commonest < 0.7:  # else one class is just rare
            message = (
                f"Batches come sorted by class, about {stretch:,.0f} examples of one in a row, so "
                "the model forgets each class as it learns the next. Give the DataLoader "
                "`shuffle=True`, or take rows in the order of `torch.randperm`."
            )
            self.report("unshuffled", forward, message)

    def loss(self, criterion: str, given: Tensor, line: Line) -> None:
        if criterion not in ("cross_entropy", "nll_loss") or given.dim() != 2:
            return
        is_softmax = bool(given.min() >= 0 and ((given.sum(dim=1) - 1).abs() < 1e-3).all())
        if criterion == "cross_entropy":
            wrong = is_softmax
            message = (
                "`CrossEntropyLoss` is given probabilities, which add up to 1, and takes their "
                "softmax again. That flattens the gradients. Remove yours, and give it logits."
            )
        else:
            wrong = bool(given.max() > 0.01)
            message = (
                "`NLLLoss` needs log-probabilities, which are never above 0, but it is given "
                f"{'probabilities' if is_softmax else 'logits'} up to {given.max():.2g}. End the "
                "model with `log_softmax`, or give logits to `CrossEntropyLoss`."
            )
        if self.keeps_happening(criterion, wrong):
            self.report("wrong-loss", line, message)

    def rate(self, rate: float, steps: int, epoch: float, scheduler: Line) -> None:
        """A schedule that was planned by the batch gets this low only at its end."""
        self.highest_rate = max(self.highest_rate, rate)
        if rate * COLLAPSED >= self.highest_rate:
            self.collapsed_at = None
            return
        step, at_epoch = self.collapsed_at = self.collapsed_at or (steps, epoch)
        if at_epoch <= 2 < step and steps >= 3 * step + PATIENCE:
            message = (
                f"The learning rate fell from {self.highest_rate:g} to {rate:.1g} in {steps:,} "
                "steps, so learning has stopped. This scheduler is stepped on each batch: move "
                "this line out of the inner loop, to run once an epoch."
            )
            self.report("rate-collapsed", scheduler, message)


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
