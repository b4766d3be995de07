"""What every figure is drawn with. Nothing here touches pyplot, and so a student's own plots."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from PIL import Image
from torch import Tensor

WIDTH = 8  # inches: as wide as a page
DPI = 120
# Okabe and Ito's, which colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#7f7f7f", "#7b3294", "#8c510a"),
)
MARKERS = "os^Dv<>"  # seven, so that a colour and a marker seldom meet twice
WRONG = "#b91c1c"
FORMULA = ("=", "+", "-", "@", "\t", "\r")
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


class Sheet(Figure):
    """A figure that a notebook can show even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return png(self)


def sheet(title: str, height: float, width: float = WIDTH) -> Figure:
    figure = Sheet(figsize=(width, height), dpi=DPI, layout="constrained")
    figure.suptitle(plain(title, 140), fontweight="bold", wrap=True)
    return figure


def png(*figures: Figure) -> bytes:
    """Several figures, which must be equally wide, are put one below another."""
    canvases = [FigureCanvasAgg(figure) for figure in figures]
    for canvas in canvases:
        canvas.draw()  # once; `savefig` draws twice, to lay it out first
    pixels = np.concatenate([np.asarray(canvas.buffer_rgba()) for canvas in canvases])
    buffer, dpi = io.BytesIO(), figures[0].dpi
    Image.fromarray(pixels).convert("RGB").save(buffer, "PNG", compress_level=3, dpi=(dpi, dpi))
    return buffer.getvalue()


def plain(text: str, length: int = 24) -> str:
    """A person's words, so that Matplotlib shows them as they are.

    It would take `$x$` for a formula, and draw the same box for each letter that its font lacks.
    Long words lose their middle, since the runs of a series differ at the ends of their names.
    """
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    text = "".join(c if font.get_char_index(ord(c)) else f"U+{ord(c):X}" for c in text)
    if len(text) > length:
        text = f"{text[: length // 3]}…{text[length // 3 + 1 - length :]}"
    return text.replace("$", r"\$")


def style(number: int) -> dict[str, Any]:
    """For one of several lines or classes. It can be told from the others in black and white."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def mosaic(
    axes: Axes, tiles: Tensor, columns: int, captions: Sequence[str] = (), **looks: Any
) -> AxesImage:
    """(N, H, W) tiles as one image, in which the middle of each is at (column, row).

    One image is drawn many times faster than a pair of axes for each tile.
    """
    enlarged = math.ceil(28 / tiles.shape[2])  # so that the gaps are thin beside a 3×3 filter too
    pixels = tiles.detach().float().numpy().repeat(enlarged, axis=1).repeat(enlarged, axis=2)
    count, height, width, *colour = pixels.shape
    rows, gap = math.ceil(count / columns), max(1, width // 14)
    lines = max((caption.count("\n") + 1 for caption in captions), default=0)
    below = gap + round(lines * width * columns / 36)  # room for the captions

    cells = np.full((rows * columns, gap + height + below, width + 2 * gap, *colour), np.nan)
    cells[:count, gap : gap + height, gap : gap + width] = pixels
    _, down, across, *_ = cells.shape
    whole = cells.reshape(rows, columns, down, across, *colour).swapaxes(1, 2)
    whole = whole.reshape(rows * down, columns * across, *colour)
    top = -(gap + height / 2) / down
    image = axes.imshow(
        np.nan_to_num(whole, nan=1) if colour else whole,
        extent=(-0.5, columns - 0.5, top + rows, top),
        aspect=down / across,
        interpolation="nearest",
        **{"cmap": "gray", **looks},
    )
    size = 6.5 if any(len(line) > 10 for caption in captions for line in caption.split("\n")) else 8
    for number, caption in enumerate(captions):
        x, y = number % columns, number // columns + (height / 2 + 1) / down
        axes.text(x, y, caption, ha="center", va="top", fontsize=size, in_layout=False)
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.tick_params(length=0)
    return image


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would take for a formula gets a quote in front."""
    text = io.StringIO()
    text.write("\ufeff")  # tells Excel that it is UTF-8
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()
