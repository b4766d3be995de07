"""Learn a pass's targets from the loss that judges it, or from `guesses == labels`."""

from typing import Any

import torch
from torch import Tensor

from mnist_app.checkup.lines import learners_line
from mnist_app.checkup.loop_rules import OF_CLASSES
from mnist_app.watching import graphs
from mnist_app.watching.loop import Loop
from mnist_app.watching.passes import Pass, guesses

# What each loss function of `F` calls in the end, and which argument is its reduction. A script
# may have its own name for the one in `F`, from before the watch began, but not for these.
LOSSES = {
    "cross_entropy": (torch._C._nn, "cross_entropy_loss", 3),
    "nll_loss": (torch._C._nn, "nll_loss_nd", 3),
    "mse_loss": (torch._C._nn, "mse_loss", 2),
    "l1_loss": (torch._C._nn, "l1_loss", 2),
    "smooth_l1_loss": (torch._C._nn, "smooth_l1_loss", 2),
    "binary_cross_entropy": (torch._C._nn, "binary_cross_entropy", 3),
    "binary_cross_entropy_with_logits": (torch, "binary_cross_entropy_with_logits", 4),
}
SUM = 2  # as those functions number the reductions


def note_loss(loop: Loop, name: str, loss: Tensor, args: Any) -> None:
    given, targets, batch = args[0], args[1], loop.open[-1]
    address = given.data_ptr()
    is_direct = address == batch.logits.data_ptr()
    if not is_direct:  # it may judge an earlier pass, or another of the outputs
        for one in loop.open:
            for place, output in enumerate(one.outputs):
                if output.data_ptr() == address and one.loss is None:
                    batch, is_direct, one.logits, loop.output = one, True, output, place
    is_broadcast = name not in OF_CLASSES and _pairs_all_with_all(given, targets)
    is_its_output = given.numel() == batch.logits.numel() and batch.size in (1, *given.shape[:1])
    if batch.loss is None and (loop.is_early or not batch.has_graph):
        batch.loss_line, batch.is_cut = learners_line(), given.grad_fn is None
    if batch.loss is not None or not (is_its_output or is_broadcast):
        return
    batch.targets = targets.detach() if targets.requires_grad else targets
    batch.criterion, batch.loss = name, (loss.mean() if loss.dim() else loss).item()
    if args[LOSSES[name][2]] == SUM:
        batch.loss, batch.is_summed = batch.loss / batch.size, True
    if is_direct and given.requires_grad and batch.has_graph:
        batch.result = id(loss)
    if loop.is_early and batch.has_graph:
        loop.mistakes.loss(name, given.detach(), batch.judged_at)
    if is_broadcast and batch.loss_line:
        loop.mistakes.loss_shape(batch.size, batch.judged_at)


def _pairs_all_with_all(given: Tensor, targets: Tensor) -> bool:
    """PyTorch has broadcast them already: a stride of 0 repeats one down, and the other across."""
    if given.dim() != 2 or not given.shape[0] == given.shape[1] > 1:
        return False
    repeats = {tuple(stride == 0 for stride in side.stride()) for side in (given, targets)}
    return repeats == {(True, False), (False, True)}


def check_formula(loop: Loop, batch: Pass, loss: Tensor) -> None:
    """For a loss that the learner wrote out, such as `((outputs - targets) ** 2).mean()`."""
    is_one_each = batch.logits.numel() == batch.size > 1
    if is_one_each and not batch.criterion and graphs.subtracts_all_pairs(loss, batch.size):
        loop.mistakes.loss_shape(batch.size, learners_line())


def note_comparison(loop: Loop, batch: Pass, result: Any, sides: tuple[Tensor, Tensor]) -> None:
    size = batch.size
    if not isinstance(result, Tensor) or not sides[0].numel() == sides[1].numel() == size:
        return
    is_square = result.numel() > size
    if batch.logits.dim() > 2 or (batch.targets is not None and not is_square):
        return
    guessed = guesses(batch.logits, loop.criterion).cpu()
    first, second = (side.detach().flatten().long().cpu() for side in sides)
    if not (torch.equal(first, guessed) or torch.equal(second, guessed)):
        return
    labels = second if torch.equal(first, guessed) else first
    if is_square:
        # A confusion matrix compares with each class, and a contrastive loss compares all pairs.
        if torch.equal(first, second) or torch.equal(labels, torch.arange(size)):
            return
        loop.mistakes.accuracy_shape(size, learners_line())
    if batch.targets is None:
        batch.targets, batch.loss_line = labels.to(batch.logits.device), learners_line()
