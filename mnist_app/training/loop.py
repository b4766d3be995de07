"""The training loop. Every model in the app, built-in or yours, is trained by this."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mnist_app.runs.recipe import Recipe
from mnist_app.training.batches import Batches
from mnist_app.training.freezing import keep_statistics

HOPELESS_LOSS = 1e6  # guessing one of ten at random costs 2.3
MOMENTUM = 0.9
BETAS = (0.9, 0.99)  # how slowly Adam forgets earlier gradients, and their squares


class Step(NamedTuple):
    done: int
    logits: Tensor  # what the model made of a batch
    targets: Tensor  # the right classes, or their probabilities
    diverged: bool = False


def fit(model: nn.Module, batches: Batches, recipe: Recipe) -> Iterator[Step]:
    """Train `model`, pausing after each step so that the caller can watch."""
    optimizer = make_optimizer(model, recipe)
    done, total = 0, recipe.epochs * len(batches)
    model.train()  # dropout and batch norm behave differently while learning
    keep_statistics(model, recipe)  # of the batch norms that are frozen

    for _ in range(recipe.epochs):
        for x, y in batches:
            logits = model(x)  # 1. guess
            loss = F.cross_entropy(logits, y, label_smoothing=recipe.label_smoothing)  # 2. judge
            if not loss.item() < HOPELESS_LOSS:  # NaN fails this too
                yield Step(done + 1, logits.detach(), y, diverged=True)
                return

            model.zero_grad()  # gradients add up unless cleared
            loss.backward()  # 3. find how each weight affects the loss
            optimizer.param_groups[0]["lr"] = learning_rate(recipe, (done + 0.5) / total)
            optimizer.step()  # 4. nudge each weight downhill

            done += 1
            yield Step(done, logits.detach(), y)


def make_optimizer(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    weights, rate, decay = model.parameters(), recipe.lr, recipe.weight_decay
    if recipe.optimizer in ("sgd", "momentum"):
        momentum = MOMENTUM if recipe.optimizer == "momentum" else 0
        return torch.optim.SGD(weights, rate, momentum=momentum, weight_decay=decay)
    kind = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
    # `fused` updates all the weights in one call instead of a Python loop over them.
    return kind(weights, rate, betas=BETAS, weight_decay=decay, fused=True)


def learning_rate(recipe: Recipe, progress: float) -> float:
    """One cycle climbs for the first fifth of training, then falls to zero."""
    if recipe.schedule == "constant":
        return recipe.lr
    return recipe.lr * min(progress / 0.2, (1 - progress) / 0.8)
