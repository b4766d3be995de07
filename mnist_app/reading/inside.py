"""Look inside a model while it reads one image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mnist_app.runs.classifier import Predictor

FADE_STEPS = 8
MAX_FEATURES = 1024  # of each image, when comparing images

# PyTorch's names for the operations that begin a step of the path ...
LAYERS = {
    **dict.fromkeys(["conv1d", "conv2d", "conv_transpose2d"], "Conv"),
    **dict.fromkeys(["linear", "matmul", "__matmul__", "mm", "addmm", "einsum"], "Linear"),
    **dict.fromkeys(["rnn_tanh", "rnn_relu", "rnn_tanh_cell", "rnn_relu_cell"], "RNN"),
    **dict.fromkeys(["lstm", "lstm_cell"], "LSTM"),
    **dict.fromkeys(["gru", "gru_cell"], "GRU"),
    **dict.fromkeys(["multi_head_attention_forward", "scaled_dot_product_attention"], "Attention"),
}
POOLS = {
    **dict.fromkeys(["max_pool2d", "adaptive_max_pool2d"], "MaxPool"),
    **dict.fromkeys(["avg_pool2d", "adaptive_avg_pool2d"], "AvgPool"),
}
# ... and for those that only finish one.
FINISHES = {
    **dict.fromkeys(["batch_norm", "layer_norm", "group_norm", "instance_norm"], "Norm"),
    **dict.fromkeys(["relu", "relu_", "relu6"], "ReLU"),
    **{name: name.upper() for name in ("elu", "selu", "gelu")},
    **{name: name.title() for name in ("sigmoid", "tanh", "softplus", "mish", "hardswish")},
    **{"leaky_relu": "LeakyReLU", "prelu": "PReLU", "silu": "SiLU"},
}


@dataclass(frozen=True)
class Step:
    name: str  # of the layer, as in the module's source; "" if it has no weights
    operations: tuple[str, ...]  # such as ("Conv", "Norm", "ReLU")
    output: Tensor
    weight: Tensor | None


@dataclass(frozen=True)
class Inside:
    steps: list[Step]
    logits: Tensor  # (classes,), as the module returns them
    evidence: Tensor  # (28, 28): how much each pixel spoke for the answer, or against it
    filters: Tensor | None  # (N, H, W): the first layer's weights, if they form pictures


class Recorder(TorchFunctionMode):
    """Notes the steps of a forward pass.

    It sees operations rather than layers, so `F.relu(x)` counts as `nn.ReLU()` does. Unlike
    hooks it leaves the module untouched, and sees nothing of what other threads ask of it.
    """

    def __init__(self, model: Predictor):
        super().__init__()
        parameters = model.classifier.module.named_parameters()
        self.weights = {id(p): name.rpartition(".")[0] or name for name, p in parameters}
        self.steps: list[Step] = []
        self.features: Tensor | None = None  # what the last layer was given

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        result = function(*arguments, **options or {})
        operation = getattr(function, "__name__", "")
        output = result[0] if isinstance(result, tuple) and result else result
        if operation in LAYERS:
            given = [t for a in arguments for t in (a if isinstance(a, list) else [a])]
            tensors = [t for t in given if isinstance(t, Tensor)]
            weight = next((t for t in tensors if id(t) in self.weights and t.dim() > 1), None)
            self.features = next((t for t in tensors if id(t) not in self.weights), None)
            name = self.weights.get(id(weight), "")
            self.steps.append(Step(name, (LAYERS[operation],), output, weight))
        elif operation in POOLS:
            self.steps.append(Step("", (POOLS[operation],), output, None))
        elif operation in FINISHES and self.steps and output.shape == self.steps[-1].output.shape:
            last = self.steps[-1]
            operations = (*last.operations, FINISHES[operation])
            self.steps[-1] = replace(last, operations=operations, output=output)
        return result


def look_inside(model: Predictor, image: Tensor) -> Inside:
    """`image` is (1, 28, 28)."""
    with torch.no_grad(), Recorder(model) as seen:
        logits = model.classifier(image[None])[0].float()
    batch = 1 + model.classifier.wiring.spare
    steps = [replace(step, output=_first(step.output, batch)) for step in seen.steps]
    evidence = _evidence(model, image, int(logits.argmax()))
    return Inside(steps, logits, evidence, _filters(steps, model.classifier.wiring.side))


@torch.no_grad()
def features(model: Predictor, images: Tensor) -> Tensor:
    """(N, F) unit vectors: what the model has made of each image just before it decides."""
    with Recorder(model) as seen:
        logits = model.classifier(images)
    vectors = seen.features
    if vectors is None or len(vectors) != len(images) + model.classifier.wiring.spare:
        vectors = logits
    vectors = vectors[: len(images)].reshape(len(images), -1).float()
    if vectors.shape[1] > MAX_FEATURES:
        vectors = F.adaptive_avg_pool1d(vectors, MAX_FEATURES)
    return F.normalize(vectors.nan_to_num(), dim=1)


def _first(output: Tensor, batch: int) -> Tensor:
    """The first image's share. In a recurrent layer, the batch may be the second dimension."""
    is_batched = batch in output.shape[:2]
    return (output.select(output.shape.index(batch), 0) if is_batched else output).float()


def _evidence(model: Predictor, image: Tensor, guess: int) -> Tensor:
    """Integrated gradients: fade the ink in from blank, and average how much each pixel raises
    the guess's lead over the other classes on the way."""
    fades = (torch.arange(FADE_STEPS) + 0.5) / FADE_STEPS
    faded = (fades[:, None, None, None] * image).requires_grad_()  # (FADE_STEPS, 1, 28, 28)
    try:
        logits = model.classifier(faded)
        lead = (logits[:, guess] - logits.mean(dim=1)).sum()
        gradient = torch.autograd.grad(lead, faded)[0]
    except RuntimeError:  # no gradient reaches the pixels, as when a module thresholds them
        return torch.zeros_like(image[0])
    return (gradient.mean(dim=0) * image)[0]


def _filters(steps: list[Step], side: int) -> Tensor | None:
    weight = next((step.weight for step in steps if step.weight is not None), None)
    if weight is None:
        return None
    weight = weight.detach().float()
    if weight.dim() == 4:  # a convolution's (filters, channels, H, W)
        return weight.sum(dim=1)
    for rows in (weight, weight.mT):  # nn.Linear's (units, pixels), or the reverse in `x @ w`
        if rows.shape[1:] == (side * side,):
            return rows.reshape(-1, side, side)
    return None
