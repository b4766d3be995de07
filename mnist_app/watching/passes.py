"""One forward pass of a watched model, and what its outputs and targets mean."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.checkup.lines import Line
from mnist_app.checkup.loop_rules import OF_CLASSES
from mnist_app.runs.classifier import SIDE
from mnist_app.training.outputs import tensors_in
from mnist_app.watching import graphs
from mnist_app.watching.deliveries import Delivery, Lap, source_of
from mnist_app.watching.mnist_index import excerpt


@dataclass(slots=True, eq=False)
class Pass:
    given: Tensor
    inputs: Tensor  # the same, or a copy from before `forward` changed it
    line: Line
    training: bool | None  # the mode; None if the learner set the layers' modes one by one
    seen: int  # examples that the model had been trained on by then
    offered: tuple[Delivery, ...]  # batches that DataLoaders had just served
    shaken: str  # a random transform that was applied to its images
    lap: Lap | None = None  # a DataLoader that was started since the pass before
    stack: tuple[Line, ...] = ()  # the learner's lines that led to it, if it may be a test

    # Once `forward` has returned
    outputs: list[Tensor] = field(init=False)
    logits: Tensor = field(init=False)  # the output that the loss judges
    size: int = 0
    has_graph: bool = False
    returned: list[Tensor] = field(init=False)  # with that graph, until it is marked
    marked: Callable[[], graphs.Mark | None] | None = None

    # Once a loss or a comparison has been seen
    targets: Tensor | None = None
    loss: float | None = None  # for one example, on average
    criterion: str = ""  # the loss function's name
    loss_line: Line | None = None  # in the first batches
    is_cut: bool = False  # what that function was given has no gradient
    is_summed: bool = False  # that function's result, over the batch
    result: int = 0  # that result's id, if it was computed straight from the logits

    # Once it is known to be training or a test
    delivery: Delivery | None = None
    excerpt: np.ndarray = field(init=False)
    value: float | None = None  # of the whole loss; None if only its inputs were studied
    is_fed: bool = False  # its inputs were computed by another model
    is_learnt: bool = False  # a step followed
    is_sampled: bool = False
    step: int = 0  # steps before it
    rate: float = 0

    @property
    def judged_at(self) -> Line:
        return self.loss_line or self.line

    @property
    def has_images(self) -> bool:
        return self.inputs.numel() >= self.size * SIDE * SIDE

    @property
    def returns_images(self) -> bool:
        return self.has_images and self.inputs.numel() in [one.numel() for one in self.outputs]

    def went_into(self, arguments: Any) -> bool:
        """Whether another model is given something computed, of the size of these outputs."""
        computed = (tensor for tensor in tensors_in(arguments) if tensor.grad_fn is not None)
        return any(tensor.numel() == self.logits.numel() for tensor in computed)

    def mark(self) -> graphs.Mark | None:
        """None once `backward` cannot reach the pass."""
        if self.returned:
            if mark := graphs.mark(self.returned):
                self.marked = weakref.ref(mark)
            self.returned, mark = [], None
        return self.marked() if self.marked else None

    def trace(self) -> None:
        """Note what will tell where its examples came from, before the script can change them."""
        self.excerpt = excerpt(self.inputs)
        if self.offered and (delivery := source_of(self.given, self.targets, self.offered)):
            self.delivery, self.shaken = delivery, self.shaken or delivery.shaken

    @property
    def data(self) -> object:
        return self.delivery.served.loader.dataset if self.delivery else None

    def labels(self) -> Tensor | None:
        """Each example's class, if the targets are classes."""
        targets, logits = self.targets, self.logits
        if targets is None or logits.dim() > 2:
            return None
        if targets.dtype is torch.long and targets.dim() == 1:
            return targets
        if targets.numel() == self.size:
            if not targets.is_floating_point() or ((targets == 0) | (targets == 1)).all():
                return targets.flatten().long()
        elif targets.shape == logits.shape and ((targets.sum(dim=1) - 1).abs() < 1e-3).all():
            return targets.argmax(dim=1)  # one-hot
        return None


def guesses(logits: Tensor, criterion: str) -> Tensor:
    """A single output chooses between two classes. It is a logit, or else a probability."""
    if logits.numel() > len(logits):
        return logits.max(dim=1).indices  # sooner than `argmax`
    is_logit = criterion in ("", "binary_cross_entropy_with_logits")
    return (logits.flatten() > (0 if is_logit else 0.5)).long()


def loss_of(logits: Tensor, labels: Tensor, criterion: str) -> float:
    """For a test that only counts right answers: what the training's loss function would give."""
    logits = logits.float()
    labels = labels.clamp(0, max(1, logits[0].numel() - 1))  # a test may have further classes
    if logits.numel() == len(logits):
        logits, targets = logits.flatten(), labels.float()
    elif criterion in ("", *OF_CLASSES):  # log-probabilities give the same in both
        return F.cross_entropy(logits, labels).item()
    else:
        targets = F.one_hot(labels, logits.shape[1]).float()
    if criterion in ("", "binary_cross_entropy") and (logits.min() < 0 or logits.max() > 1):
        criterion = "binary_cross_entropy_with_logits"  # the sigmoid is outside the model
    return getattr(F, criterion or "binary_cross_entropy")(logits.nan_to_num(), targets).item()


def batches_in(value: Any) -> list[Tensor]:
    """The tensors among a model's inputs or outputs, without single numbers."""
    return [tensor for tensor in tensors_in(value) if tensor.dim()]
