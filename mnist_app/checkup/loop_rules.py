"""Mistakes in a loop's steps. A false alarm is worse than a miss, so each rule waits to be sure."""

import linecache
import re
from collections import Counter

from torch import Tensor

from mnist_app.checkup.lines import Line, place_of
from mnist_app.findings import Finding
from mnist_app.training.outputs import are_probabilities

OF_CLASSES = ("cross_entropy", "nll_loss")
SURE = 3  # times in a row
PATIENCE = 20  # batches
COLLAPSED = 99  # times below the highest learning rate
CUTS = re.compile(
    r"\b(argmax|detach|item|numpy|round|max|topk|tensor|\w*Tensor|Variable)\(|\.data\b"
)


class Mistakes:
    """Each method is a rule, and is told what has just happened."""

    def __init__(self) -> None:
        self.found: dict[str, Finding] = {}
        self.streaks: Counter[str] = Counter()
        self.highest_rate = 0.0
        self.collapsed_at: tuple[int, float] | None = None  # a step, and its epoch

    def report(self, kind: str, line: Line, message: str | None) -> None:
        if message and kind not in self.found:
            self.found[kind] = Finding.at(place_of(line), kind, message)

    def keeps_happening(self, what: str, happened: bool, times: int = SURE) -> bool:
        self.streaks[what] = self.streaks[what] + 1 if happened else 0
        return self.streaks[what] >= times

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

    def remade(self, optimizer: str, is_remade: bool, made: Line) -> None:
        if self.keeps_happening("remade", is_remade, PATIENCE // 2):
            message = (
                f"A new {optimizer} was made for each of {PATIENCE // 2} steps in a row, so it "
                "forgets its running averages of the gradients each time. Make it once, before "
                "the loop."
            )
            self.report("optimizer-remade", made, message)

    def cut_graph(self, first: Line, last: Line) -> None:
        """The gradient is lost somewhere between these two lines."""
        file, end = last
        start = first[1] if first[0] == file and 0 <= end - first[1] < 30 else end
        lines = ((file, number) for number in range(end, start - 1, -1))
        cuts = ((line, CUTS.search(linecache.getline(*line).partition("#")[0])) for line in lines)
        line, cut = next(((line, cut) for line, cut in cuts if cut), (last, None))
        culprit = "`argmax`, `detach`, `no_grad` or a new tensor"
        message = (
            f"No gradient reaches the model, so it cannot learn: "
            f"{f'`{cut[1] or cut[0]}`' if cut else culprit} cuts the loss off from it, and "
            "`requires_grad` cannot mend that. Give the model's scores to the loss as they are, "
            "as in `F.cross_entropy(model(x), y)`, and call `backward` on the result."
        )
        self.report("cut-graph", line, message)

    def mode_in_training(self, training: bool | None, modal: str, forward: Line) -> None:
        if modal and self.keeps_happening("eval", training is False):
            message = (
                f"The model is learning in evaluation mode, so its {modal} is switched off. Call "
                "`model.train()` at the start of each epoch: `model.eval()` lasts until you do."
            )
            self.report("eval-while-training", forward, message)

    def mode_in_test(self, training: bool | None, modal: str, forward: Line) -> None:
        if modal and training:
            message = (
                f"The model is tested in training mode, so its {modal} disturbs the answers. Call "
                "`model.eval()` before the test, and `model.train()` after it."
            )
            self.report("training-while-testing", forward, message)

    def loss(self, criterion: str, given: Tensor, line: Line) -> None:
        if criterion not in OF_CLASSES or given.dim() != 2:
            return
        is_softmax = are_probabilities(given)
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

    def loss_shape(self, size: int, loss: Line) -> None:
        message = (
            f"Shapes ({size}, 1) and ({size},) broadcast to ({size}, {size}) in this loss, so each "
            "output is compared with every target, and the model learns only their mean. Give "
            "both one shape: `outputs.view(-1)` and `targets.view(-1)`."
        )
        self.report("loss-shape", loss, message)

    def accuracy_shape(self, size: int, comparison: Line) -> None:
        message = (
            f"Shapes ({size}, 1) and ({size},) broadcast to ({size}, {size}) here, so each guess "
            "is compared with every label, and the accuracy is wrong. Give both one shape: "
            "`guesses.view(-1) == labels.view(-1)`."
        )
        self.report("accuracy-shape", comparison, message)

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
