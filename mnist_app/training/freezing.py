"""Keep some layers exactly as they are, while the others learn."""

from collections.abc import Sequence

from torch import nn

from mnist_app.errors import UserError
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.recipe import Recipe


def layer_names(module: nn.Module) -> list[str]:
    """The layers that have something to freeze, blocks of them included."""
    return [name for name, layer in module.named_modules() if name and layer.state_dict()]


def freeze(module: nn.Module, names: Sequence[str]) -> None:
    """A weight without a gradient is passed over by the optimiser, and by its weight decay."""
    known = layer_names(module)
    for name in names:
        if name not in known:
            choices = f"Choose from: {', '.join(known)}." if known else "It has no named layers."
            raise UserError(f"The model has no layer {name!r} with weights to freeze. {choices}")
        module.get_submodule(name).requires_grad_(False)
    if names and not any(weight.requires_grad for weight in module.parameters()):
        raise UserError("With those layers frozen, nothing is left to learn. Leave one out.")


def keep_statistics(model: nn.Module, recipe: Recipe) -> None:
    """Call after `model.train()`, in which even a frozen batch norm would update its means."""
    module = model.module if isinstance(model, Classifier) else model
    frozen = {layer for name in recipe.freeze for layer in module.get_submodule(name).modules()}
    for layer in module.modules():
        if recipe.freeze_norm and isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.eval()
        elif layer in frozen and list(layer.buffers(recurse=False)):
            layer.training = False  # `eval()` would also turn off any dropout inside it
