"""Look inside a model while it reads one digit."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mnist_app.runs.classifier import Predictor

FADE_STEPS = 8


@dataclass(frozen=True)
class Inside:
    guess: int
    activations: list[tuple[str, Tensor]]  # each layer's output, without the batch dimension
    evidence: Tensor  # (28, 28): how much each pixel spoke for the guess, or against it


def look_inside(model: Predictor, image: Tensor) -> Inside:
    """`image` is (1, 28, 28)."""
    classifier = copy.deepcopy(model.classifier)  # our hooks must not see others' drawings
    names = {
        layer: f"{name} ({type(layer).__name__})"
        for name, layer in classifier.module.named_modules()
        if not any(layer.children()) or isinstance(layer, nn.MultiheadAttention)
    }
    activations: list[tuple[str, Tensor]] = []

    def record(layer: nn.Module, inputs: object, output: object) -> None:
        first = output[0] if isinstance(output, tuple) else output
        if isinstance(first, Tensor) and first.numel():
            # Cloned, because a later in-place ReLU would change it.
            activations.append((names[layer], first.detach().squeeze(0).float().clone()))

    hooks = [layer.register_forward_hook(record) for layer in names]
    try:
        guess = int(classifier(image[None]).argmax())
    finally:
        for hook in hooks:
            hook.remove()

    # Integrated gradients: fade the ink in from blank, and average how much each pixel
    # raises the guess's lead over the other digits on the way.
    fades = (torch.arange(FADE_STEPS) + 0.5) / FADE_STEPS
    faded = (fades[:, None, None, None] * image).requires_grad_()  # (FADE_STEPS, 1, 28, 28)
    scores = classifier(faded)
    lead = (scores[:, guess] - scores.mean(dim=1)).sum()
    gradient = torch.autograd.grad(lead, faded)[0] if lead.requires_grad else 0 * faded.detach()
    return Inside(guess, activations, (gradient.mean(dim=0) * image)[0])
