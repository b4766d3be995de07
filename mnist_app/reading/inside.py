"""Look inside a model while it reads one image."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from mnist_app.runs.classifier import Predictor
from mnist_app.training.recorder import Call, Recorder

FADE_STEPS = 8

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
class Stage:
    """One step of the path: a layer, with the normalisation and activation that follow it."""

    name: str  # of the layer, as in the module's source; "" if it has no weights
    operations: tuple[str, ...]  # such as ("Conv", "Norm", "ReLU")
    output: Tensor
    weight: Tensor | None


@dataclass(frozen=True)
class Inside:
    steps: list[Stage]
    logits: Tensor  # (classes,), as the module returns them
    evidence: Tensor  # (28, 28): how much each pixel spoke for the answer, or against it
    filters: Tensor | None  # (N, H, W): the first layer's weights, if they form pictures


def look_inside(model: Predictor, image: Tensor) -> Inside:
    """`image` is (1, 28, 28)."""
    calls: list[Call] = []
    with torch.no_grad(), Recorder(model.classifier.module, calls.append):
        logits = model.classifier(image[None])[0].float()
    steps = _stages(calls, batch=1 + model.classifier.wiring.spare)
    evidence = _evidence(model, image, int(logits.argmax()))
    return Inside(steps, logits, evidence, _filters(steps, model.classifier.wiring.side))


def _stages(calls: list[Call], batch: int) -> list[Stage]:
    steps: list[Stage] = []
    for call in calls:
        if call.output is None:
            continue
        output = _first(call.output, batch)
        if kind := LAYERS.get(call.name) or POOLS.get(call.name):
            weight = next((weight for weight in call.weights if weight.dim() > 1), None)
            steps.append(Stage(call.layer, (kind,), output, weight))
        elif call.name in FINISHES and steps and output.shape == steps[-1].output.shape:
            operations = (*steps[-1].operations, FINISHES[call.name])
            steps[-1] = replace(steps[-1], operations=operations, output=output)
    return steps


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


def _filters(steps: list[Stage], side: int) -> Tensor | None:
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
