"""The Train tab's small pictures: layer health, a run's mistakes, and source in colour."""

import base64
import functools
import io
import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import pygments
from markupsafe import Markup
from PIL import Image
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from mnist_app.runs.record import Answer, LayerHealth

DECADES = 8  # below 1, on the height of a gradient's or an update's strip


class Strip(NamedTuple):
    """One measure of one layer over the run: an SVG polygon in a 100×20 box, and a number."""

    points: str
    text: str


def health_strips(layer: LayerHealth) -> list[Strip | None]:
    _, gradients, updates, idle = zip(*layer.vitals, strict=True)
    return [
        _strip([_logarithmic(size) for size in gradients], f"{median(gradients):.0e}"),
        _strip([_logarithmic(size) for size in updates], f"{median(updates):.0e}"),
        _strip(idle, f"{idle[-1]:.0%}") if layer.activation else None,
    ]


def data_url(answer: Answer) -> str:
    buffer = io.BytesIO()
    Image.fromarray(answer.image[0].numpy()).save(buffer, "PNG")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


@functools.lru_cache(maxsize=16)
def coloured(source: str) -> Markup:
    return Markup(pygments.highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))


def _logarithmic(size: float) -> float:
    return 1 + math.log10(min(max(size, 10**-DECADES), 1)) / DECADES


def _strip(heights: Sequence[float], text: str) -> Strip:
    heights = [*heights, *heights] if len(heights) == 1 else heights
    top = (f"{100 * n / (len(heights) - 1):.0f},{20 - 20 * h:.1f}" for n, h in enumerate(heights))
    return Strip(f"0,20 {' '.join(top)} 100,20", text.replace("0e+00", "0").replace("e-0", "e-"))
