"""What the figures of a run show, as plain values for JSON. None of this executes its source."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from mnist_app.runs import store

MAX_FILTERS = 64


def report(folder: Path) -> dict[str, Any]:
    """A finished run's confusion matrix, most confident mistakes and first layer."""
    run = store.read(folder)
    mistakes = [
        {
            "image": data_url(mistake.image[0]),
            "pixels": mistake.pixels,
            "label": run.classes[mistake.label],
            "guess": run.classes[mistake.guess],
            "confidence": mistake.confidence,
        }
        for mistake in run.mistakes
        if mistake.label is not None
    ]
    layers = [layer.name for layer in run.health]
    return {
        "name": folder.name,
        "id": run.id,
        "classes": list(run.classes),
        "confusion": run.confusion,
        "mistakes": mistakes,
        **first_layer(store.weights_of(folder), layers, run.wiring.side, MAX_FILTERS),
    }


def first_layer(
    weights: Mapping[str, Tensor], layers: Sequence[str], side: int, count: int
) -> dict[str, Any]:
    """The name of the layer that sees the image, and pictures of `count` of its units' weights.

    `layers` names those that learn, in the order of the forward pass, if that is known.
    """
    named = {key.removesuffix(".weight"): weight for key, weight in weights.items()}
    # A convolution that sees the image has one channel, or three that are copies. It may be frozen.
    frozen = [name for name in named if name not in layers]
    for name in [*layers[:1], *frozen]:
        if (weight := named.get(name)) is not None and weight.shape[1:-2] in ((1,), (3,)):
            return {"layer": name, "filters": _pictures(weight[:count].sum(dim=1))}
    for name in [*layers[:1], *frozen]:
        if (weight := named.get(name)) is not None and weight.dim() == 2:
            # nn.Linear has (units, pixels), and `x @ w` the reverse. But so may an RNN, by chance.
            for rows in (weight,) if layers and name in frozen else (weight, weight.T):
                if rows.shape[1] == side * side:
                    filters = rows[:count].reshape(-1, side, side)
                    return {"layer": name, "filters": _pictures(filters)}
    return {"layer": "", "filters": []}


def data_url(pixels: Tensor) -> str:
    """A PNG of (H, W) bytes."""
    buffer = io.BytesIO()
    Image.fromarray(pixels.numpy()).save(buffer, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _pictures(filters: Tensor) -> list[str]:
    """Zero is grey, and each filter's strongest weight is white or black."""
    filters = filters.detach().float().cpu().nan_to_num()  # (N, H, W)
    strongest = filters.abs().amax(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    return [data_url(one) for one in (128 + 127 * (filters / strongest)).to(torch.uint8)]
