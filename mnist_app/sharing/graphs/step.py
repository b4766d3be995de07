"""One step of `training/loop.py` as graphs: forward, gradients, and each optimiser's update."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import onnx
import torch
from torch import Tensor

from mnist_app.data.mnist import to_unit
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.training.freezing import keep_statistics
from mnist_app.training.loop import BETAS, MOMENTUM
from mnist_app.training.recorder import Recorder

if TYPE_CHECKING:
    from mnist_app.sharing.graphs.tracing import Tracer

BETA1, BETA2 = BETAS
EPSILON = 1e-8  # PyTorch's default
OPTIMIZERS = SETTINGS["optimizer"].choices

Keys = dict[str, list[str]]  # from our name for a tensor to its keys in the `state_dict`


def hyper(rate: float, decay: float, step: int) -> list[float]:
    """The numbers that change from step to step. `stepper.js` has the same few lines."""
    scale = ((1 - BETA2**step) / (1 - BETA2)) ** 0.5
    adam_rate = rate * scale * (1 - BETA1) / (1 - BETA1**step)
    return [rate, decay, 1 - rate * decay, adam_rate, EPSILON * scale]


def update(
    optimizer: str, weight: Tensor, grad: Tensor, m: Tensor, v: Tensor, numbers: Tensor
) -> Sequence[Tensor]:
    """The new weight, and the new `m` and `v` if the optimiser has them."""
    rate, decay, kept, adam_rate, epsilon = numbers
    if optimizer == "sgd":
        return [weight * kept - rate * grad]
    if optimizer == "adamw":
        weight = weight * kept
    else:
        grad = grad + decay * weight
    if optimizer == "momentum":
        m = MOMENTUM * m + grad
        return weight - rate * m, m
    # These are sums, where Adam has averages: `hyper` makes up for it, with fewer passes over them.
    m, v = BETA1 * m + grad, BETA2 * v + grad * grad
    return weight - adam_rate * m / (v.sqrt() + epsilon), m, v


def keys_of(model: Classifier) -> Keys:
    """A name for each tensor of the `state_dict`, and its keys: tied weights have several."""
    keys: dict[int, list[str]] = {}
    for key, tensor in model.module.state_dict(keep_vars=True).items():
        keys.setdefault(id(tensor), []).append(key)
    return {f"w{number}": each for number, each in enumerate(keys.values())}


def state_of(model: Classifier, keys: Keys) -> dict[str, Tensor]:
    tensors = model.module.state_dict(keep_vars=True)
    return {name: tensors[each[0]] for name, each in keys.items()}


def snapshot(model: Classifier, keys: Keys) -> dict[str, Tensor]:
    return {name: tensor.detach().clone() for name, tensor in state_of(model, keys).items()}


def trace_steps(
    tracer: "Tracer", model: Classifier, keys: Keys, recipe: Recipe, classes: int
) -> dict[str, onnx.ModelProto]:
    graph, size = tracer.graph, recipe.batch_size
    images = torch.zeros(size, 1, 28, 28, dtype=torch.uint8)
    labels, numbers = torch.zeros(size, dtype=torch.int32), torch.tensor(hyper(0, 0, 1))
    state = state_of(model, keys)
    weights = {name: tensor for name, tensor in state.items() if tensor.requires_grad}
    moments = {kind + name: torch.zeros_like(x) for name, x in weights.items() for kind in "mv"}
    for name, x in {
        "images": images,
        "labels": labels,
        "hyper": numbers,
        **state,
        **moments,
    }.items():
        graph.input(name, x)
    before = {name: graph.holds(tensor) for name, tensor in state.items()}

    model.train()
    keep_statistics(model, recipe)
    with tracer:
        with Recorder(model, tracer.refuse_peeks):
            logits = model(to_unit(images))
        with torch.no_grad():
            right, log_p = (labels[:, None] == torch.arange(classes)).float(), logits.log_softmax(1)
            outputs = {
                "loss": (log_p * right).sum() / -size,
                "correct": (logits.argmax(1) == labels).float().sum(),
            }
            if smoothing := recipe.label_smoothing:
                right = right * (1 - smoothing) + smoothing / classes
            slope = (log_p.exp() - right) / size  # of the cross-entropy, by each logit
        grads = torch.autograd.grad(logits, [*weights.values()], slope, allow_unused=True)
    for name, tensor in state_of(model, keys).items():  # such as batch norm's running mean
        if graph.holds(tensor) != before[name]:
            outputs[f"next_{name}"] = tensor

    models = {}
    for optimizer in OPTIMIZERS:
        changed: dict[str, Tensor] = {}
        with tracer, torch.no_grad():
            for (name, weight), grad in zip(weights.items(), grads, strict=True):
                if grad is not None:
                    m, v = moments[f"m{name}"], moments[f"v{name}"]
                    new = update(optimizer, weight, grad.contiguous(), m, v, numbers)
                    changed |= zip([f"next_{k}{name}" for k in ("", "m", "v")], new, strict=False)
        models[optimizer] = graph.model(outputs | changed)
    return models


def trace_logits(
    tracer: "Tracer", model: Classifier, keys: Keys, name: str, images: Tensor
) -> onnx.ModelProto:
    """The model in evaluation mode, for images of this shape: bytes, or numbers in 0..1."""
    for each, tensor in {name: images, **state_of(model, keys)}.items():
        tracer.graph.input(each, tensor)
    with tracer, torch.no_grad():
        logits = model.eval()(images if images.is_floating_point() else to_unit(images))
    return tracer.graph.model({"logits": logits})
