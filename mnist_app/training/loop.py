"""The training loop. Every model in the app, built-in or yours, is trained by this."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mnist_app.data.augment import augment
from mnist_app.errors import UserError
from mnist_app.runs.recipe import Recipe

DIVERGED = 1e4  # guessing at random costs a loss of 2.3


class Step(NamedTuple):
    done: int
    total: int
    batch: Tensor  # which examples it used
    scores: Tensor  # what the model made of them


def fit(model: nn.Module, inputs: Tensor, targets: Tensor, recipe: Recipe) -> Iterator[Step]:
    """Train `model`, pausing after each step. Targets are class numbers or probabilities."""
    total = recipe.epochs * len(shuffled_batches(len(inputs), recipe.batch_size))
    optimizer = make_optimizer(model, recipe)
    model.train()  # dropout and batch norm behave differently while learning
    done = 0

    for _ in range(recipe.epochs):
        for batch in shuffled_batches(len(inputs), recipe.batch_size):
            batch = batch.to(inputs.device)
            x, y = inputs.index_select(0, batch), targets.index_select(0, batch)
            if recipe.augment:
                x = augment(x)

            scores = model(x)  # 1. guess
            loss = F.cross_entropy(scores, y, label_smoothing=recipe.label_smoothing)  # 2. judge
            if not loss.item() < DIVERGED:  # NaN fails this too
                raise UserError(
                    f"The loss diverged at step {done + 1}. "
                    f"Try a lower learning rate, such as {min(recipe.lr / 10, 0.01):g}."
                )

            optimizer.zero_grad()  # gradients add up unless cleared
            loss.backward()  # 3. find how each weight affects the loss
            optimizer.param_groups[0]["lr"] = learning_rate(recipe, (done + 0.5) / total)
            optimizer.step()  # 4. nudge each weight downhill

            done += 1
            yield Step(done, total, batch, scores.detach())


def shuffled_batches(count: int, batch_size: int) -> list[Tensor]:
    batches = list(torch.randperm(count).split(batch_size))
    if len(batches) > 1 and len(batches[-1]) == 1:  # batch norm needs two examples or more
        batches[-2:] = [torch.cat(batches[-2:])]
    return batches


def make_optimizer(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    # `fused` updates all the weights in one call instead of a Python loop over them.
    if recipe.optimizer in ("sgd", "momentum"):
        momentum = 0.9 if recipe.optimizer == "momentum" else 0
        return torch.optim.SGD(model.parameters(), recipe.lr, momentum=momentum)
    kind = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
    return kind(model.parameters(), recipe.lr, betas=(0.9, 0.99), fused=True)


def learning_rate(recipe: Recipe, progress: float) -> float:
    """One cycle climbs for the first fifth of training, then falls to zero."""
    if recipe.schedule == "constant":
        return recipe.lr
    return recipe.lr * min(progress / 0.2, (1 - progress) / 0.8)
