"""Lay out what was seen inside a model, as the path from the image to the answer."""

import math
from typing import Any

import torch
from torch import Tensor

from mnist_app.data.examples import to_bytes
from mnist_app.reading.inside import Inside, Stage
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw import images
from mnist_app.ui.views import render

MAX_STEPS = 14  # of a longer path, the middle is left out
MAX_MAPS = 12  # of each step
MAX_UNITS = 256
MAX_FILTERS = 32
MAX_CLASSES = 10
MAX_BRIGHTENING = 4  # of a map that is faint beside the rest of its layer
UNIT_TILE = 12  # pixels


def page(
    inside: Inside, image: Tensor, calibrated: Tensor, model: Predictor, run: str
) -> tuple[str, str]:
    """The layers, and the exhibits beside them."""
    steps = [step for step in inside.steps if step.output.numel()]
    ends_in_logits = bool(steps) and steps[-1].output.shape == inside.logits.shape
    last = steps.pop() if ends_in_logits else None
    left_out = max(0, len(steps) - MAX_STEPS)
    del steps[MAX_STEPS // 2 : MAX_STEPS // 2 + left_out]
    filters, guess = inside.filters, model.classes[int(calibrated.argmax())]
    layers = render(
        "draw/inside.html",
        run=run,
        image=images.grey(to_bytes(image)),
        steps=[_stage(step) for step in steps],
        left_out=left_out,
        gap_after=MAX_STEPS // 2,
        last=last,
        classes=_classes(inside.logits, calibrated, model.classes),
        guess=guess,
        temperature=model.temperature,
    )
    return layers, render(
        "draw/exhibits.html",
        guess=guess,
        evidence=_evidence(inside.evidence, image[0]),
        filters=None if filters is None else _filters(filters),
    )


def _stage(step: Stage) -> dict[str, Any]:
    output = _scaled(step.output)
    if output.dim() == 3 and output[0].numel() > 1:  # feature maps
        shown, columns, tile = output[:MAX_MAPS], 3, images.TILE
        shown = shown / shown.abs().amax(dim=(1, 2), keepdim=True).clamp(min=1 / MAX_BRIGHTENING)
    elif output.dim() == 2:  # a sequence of vectors
        shown, columns, tile = output[None, :MAX_UNITS, :MAX_UNITS], 1, 2 * images.TILE
    else:
        shown, tile = output.reshape(-1, 1, 1)[:MAX_UNITS], UNIT_TILE
        columns = math.ceil(math.sqrt(len(shown) / 4))
    return {
        "name": step.name,
        "operations": step.operations,
        "shape": tuple(output.shape),
        "url": images.sheet(shown, columns, tile),
    }


def _classes(logits: Tensor, calibrated: Tensor, names: tuple[str, ...]) -> list[dict[str, Any]]:
    likeliest = calibrated.topk(min(MAX_CLASSES, len(names))).indices.tolist()
    raw = logits.softmax(dim=0)
    return [
        {"name": names[i], "score": logits[i], "raw": raw[i], "calibrated": calibrated[i]}
        for i in (likeliest if len(names) > MAX_CLASSES else sorted(likeliest))
    ]


def _evidence(evidence: Tensor, image: Tensor) -> str | None:
    if not evidence.nan_to_num().any():
        return None
    strength = _scaled(evidence)
    # The root lifts faint evidence, and a trace of the ink keeps the symbol readable.
    lit = strength.sign() * strength.abs().sqrt()
    return images.sheet(torch.where(lit.abs() > 0.1, lit, 0.1 * image)[None], columns=1, tile=140)


def _filters(filters: Tensor) -> dict[str, Any]:
    shown = torch.stack([_scaled(weights) for weights in filters[:MAX_FILTERS]])
    url = images.sheet(shown, columns=min(8, len(shown)), tile=56)
    return {"url": url, "shown": len(shown), "shape": tuple(filters.shape)}


def _scaled(values: Tensor) -> Tensor:
    """To -1..1, keeping 0 where it is: a unit that does not fire stays dark."""
    values = values.nan_to_num(0, 0, 0)
    return values / values.abs().max().clamp(min=1e-12)
