"""The HTML of the Draw tab's two accordions."""

import math
from html import escape

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.reading.inside import Inside
from mnist_app.server import markup

MOST_MAPS = 32  # of each layer
MOST_UNITS = 1024


def comparison(answers: dict[str, tuple[Tensor, float]]) -> str:
    """For each run, its (digits, 10) probabilities and its "not sure" threshold."""
    cards = []
    for name, (probabilities, threshold) in answers.items():
        confidence, guesses = probabilities.max(dim=1)
        sure = f"{min(confidence.prod().item(), 0.999):.1%}"
        verdict = f"not sure, {sure}" if confidence.min() < threshold else sure
        text = "".join(map(str, guesses.tolist()))
        cards.append(f"<li>{escape(name)}<b>{text}</b>{markup.note(verdict)}</li>")
    return f'<ul class="cards">{"".join(cards)}</ul>' if cards else markup.note("Choose a model.")


def inside(view: Inside, image: Tensor) -> str:
    evidence = view.evidence / view.evidence.abs().max().clamp(min=1e-9)
    pictures = [
        markup.figure(_glow(image[0], side * evidence), f"Pixels {word} {view.guess}", 140)
        for side, word in ((1, "for"), (-1, "against"))
    ]
    layers = []
    for name, activation in view.activations:
        sheet, shown = _sheet(activation)
        caption = f"{name} · {' × '.join(map(str, activation.shape))}{shown}"
        layers.append(markup.figure(sheet, caption, 270))
    return (
        f'<div class="gallery">{"".join(pictures)}</div>'
        + markup.note("Each layer’s output, in the order of the calls. Brighter is larger.")
        + f'<div class="gallery">{"".join(layers)}</div>'
    )


def _glow(image: Tensor, weight: Tensor) -> Tensor:
    """The digit in dark grey, lit up where the weight is positive."""
    light = weight.clamp(min=0)[..., None].sqrt() * torch.tensor([0.78, 0.8, 1.0])
    return (0.2 * image[..., None] + light).clamp(max=1)


def _sheet(activation: Tensor) -> tuple[Tensor, str]:
    """Lay feature maps, or single units, out on a grid. Also says if some are left out."""
    is_maps = activation.dim() == 3 and activation[0].numel() > 1
    maps = activation if is_maps else activation.reshape(-1, 1, 1)
    limit = MOST_MAPS if is_maps else MOST_UNITS
    shown = f", first {limit}" if len(maps) > limit else ""
    maps = maps[:limit].nan_to_num()
    maps = (maps - maps.min()) / (maps.max() - maps.min()).clamp(min=1e-9)

    columns = min(len(maps), 8 if is_maps else 32)
    rows = math.ceil(len(maps) / columns)
    zoom = max(1, 270 // columns // maps.shape[2])
    maps = maps.repeat_interleave(zoom, dim=1).repeat_interleave(zoom, dim=2)
    maps = F.pad(maps, (0, 1, 0, 1, 0, rows * columns - len(maps)), value=0.45)
    height, width = maps.shape[1:]
    grid = maps.reshape(rows, columns, height, width).transpose(1, 2)
    return grid.reshape(rows * height, columns * width), shown
