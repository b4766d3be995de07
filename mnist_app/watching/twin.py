"""A copy of a watched model. Every pass of ours goes through it, and none through the model."""

from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.adopting import live
from mnist_app.training.health import Health, evaluating
from mnist_app.training.recorder import Call, Recorder
from mnist_app.watching.passes import Pass, batches_in, guesses

IMAGES = 128
MAX_VITALS = 40
GRID = 48  # cells along each side of the decision boundary's picture
MAX_DOTS = 400
LAYERS = ("linear", "conv2d", "matmul", "mm")


class Twin:
    def __init__(self, model: nn.Module, first: Pass):
        self.module = live.copy_of(model, with_hooks=False)
        self.inputs, labels = first.inputs[:IMAGES].detach().clone(), first.labels()
        self.labels = None if labels is None else labels[:IMAGES].clone()
        self.place = [one is first.logits for one in first.outputs].index(True)
        if first.targets is None and first.returns_images:  # a VAE's may come last
            self.place = [one.numel() for one in first.outputs].index(first.inputs.numel())
        self.ink: float | None = None  # the high pixels, as its first layer gets them
        self.has_two_features = self.inputs.shape[1:] == (2,)
        self.health: Health | None = None
        self.modal = ""  # what it has that acts differently in training and in evaluation
        self.dots: list[list[float]] = []  # x, y and class, if there are two features
        try:
            with live.same_random_state(self.module):
                with evaluating(self.module), Recorder(self.module, self._note):
                    self.module(self.inputs.clone())
                self.health = Health(self.module, self.inputs)
        except Exception:  # it needs more than one input, say; its curves can still be drawn
            self.health = None

    def _note(self, call: Call) -> None:
        if call.weights and self.ink is None:
            values = call.tensors[0].flatten().float()
            is_bright = (values > values.max() / 2).float().mean() > 0.02  # not a few outliers
            self.ink = values.max().item() if is_bright and call.name in LAYERS else 0
        if "dropout" in call.name and call.kwargs.get("p") and not call.kwargs.get("training"):
            self.modal = "dropout"
        elif call.name == "batch_norm" and call.args[1] is not None:
            is_frozen = call.weights and not call.weights[0].requires_grad
            self.modal = self.modal if is_frozen else "batch norm"

    def outputs(self, inputs: Tensor | None = None) -> Tensor | None:
        """What the loss would judge. None if the model needs more than these inputs."""
        if not self.health:
            return None
        with live.same_random_state(self.module), evaluating(self.module):
            returned = self.module((self.inputs if inputs is None else inputs).clone())
        return batches_in(returned)[self.place]

    def before_step(self, model: nn.Module, scale: float) -> None:
        """`scale` is what a GradScaler has multiplied the gradients by."""
        self.follow(model)
        for ours, theirs in zip(self.module.parameters(), model.parameters(), strict=True):
            ours.grad = None if theirs.grad is None else theirs.grad.detach().to_dense() / scale
        if self.health:
            self.health.before_step()

    def after_step(self, model: nn.Module, seen: int) -> None:
        """Until the length of an epoch is known, the vitals count examples."""
        self.follow(model)
        if self.health:
            with live.same_random_state(self.module):
                self.health.after_step(seen)
            for layer in self.health.layers:
                if len(layer.vitals) > MAX_VITALS:
                    layer.vitals = layer.vitals[::2]

    def rate(self, model: nn.Module) -> float:
        """The learning rate with which plain SGD would have made the step that has just ended."""
        pairs = zip(self.module.parameters(), model.parameters(), strict=True)
        rates = [
            ((new - old).norm() / old.grad.norm()) for old, new in pairs if old.grad is not None
        ]
        return float(f"{rates[-1].nan_to_num(0, 0).item():.2g}") if rates else 0

    def follow(self, model: nn.Module) -> None:
        self.module.load_state_dict(model.state_dict())

    def add_dots(self, batch: Pass) -> None:
        if len(self.dots) < MAX_DOTS and (labels := batch.labels()) is not None:
            rows = torch.cat([batch.inputs.detach().float(), labels[:, None].float()], dim=1)
            self.dots += rows[:: 1 + len(rows) // MAX_DOTS].tolist()

    def boundary(self, criterion: str) -> dict[str, Any] | None:
        """The class that the model gives to each cell of a grid around the dots."""
        if not self.dots or not self.health:
            return None
        low, high = torch.tensor(self.dots)[:, :2].aminmax(dim=0)
        low, high = low - (high - low) / 10, high + (high - low) / 10
        steps = (torch.arange(GRID) + 0.5) / GRID
        grid = low + (high - low) * torch.cartesian_prod(steps, steps)
        logits = self.outputs(grid.to(self.inputs))
        assert logits is not None
        cells = guesses(logits, criterion).view(GRID, GRID).tolist()  # [x][y]
        return {"low": low.tolist(), "high": high.tolist(), "cells": cells, "dots": self.dots}
