"""Trace the ink in a picture, so that the pad's pen can redraw it at MNIST's stroke width."""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold, threshold_otsu
from skimage.morphology import skeletonize

from mnist_app.errors import UserError
from mnist_app.ink import pen
from mnist_app.ink.layout import SPECK
from mnist_app.ink.pictures.paper import FAINTEST, dark_on_light, ink_strength
from mnist_app.ink.pictures.ruling import without_ruling
from mnist_app.ink.piece import Piece

SMALLEST = 7  # pixels; nothing smaller can be read as a digit
MOST_BLOTS = 600
TRACING_SIZE = 200  # small pictures are enlarged to this, so that their lines trace smoothly


def trace(picture: Image.Image) -> list[Piece]:
    """The centre line of each blot of ink, in the picture's pixels."""
    zoom = max(1, round(TRACING_SIZE / max(picture.size)))
    enlarged = picture.resize((picture.width * zoom, picture.height * zoom))
    blots, _ = ndimage.label(_ink_mask(enlarged), np.ones((3, 3)))
    boxes = ndimage.find_objects(blots)
    sizes = [max(rows.stop - rows.start, cols.stop - cols.start) for rows, cols in boxes]
    smallest = max(SMALLEST * zoom, max(blots.shape) / 100)
    if sum(size >= smallest for size in sizes) > MOST_BLOTS:
        raise UserError("The picture has too many marks. Crop it to the digits.")

    pieces = []
    for number, ((rows, columns), size) in enumerate(zip(boxes, sizes, strict=True), 1):
        if size >= smallest:
            blot = blots[rows, columns] == number
            y, x = skeletonize(blot).nonzero()
            points = np.stack([x + columns.start, y + rows.start], axis=1)
            # Dots this close together melt into a line at 20 pixels high.
            _, kept = np.unique(points // max(1, size // 70), axis=0, return_index=True)
            dots = (points[kept].astype(np.float32) + 0.5) / zoom
            pieces.append(Piece.of(np.stack([dots, dots], axis=1)))
    return _without_clutter(pieces, *picture.size)


def as_mnist(picture: Image.Image) -> torch.Tensor | None:
    """A picture of MNIST's own size is too coarse to trace. Fit and centre its pixels instead."""
    grey = dark_on_light(picture)
    ink = (np.median(grey) - grey).clip(min=0)
    if ink.max() < FAINTEST:
        return None
    ink = ink / ink.max()
    y, x = (ink > 0.02).nonzero()
    crop = Image.fromarray(ink[y.min() : y.max() + 1, x.min() : x.max() + 1])
    if not pen.BOX - 2 <= max(crop.size) <= pen.BOX:
        y, x = (ink > 0.25).nonzero()
        crop = Image.fromarray(ink[y.min() : y.max() + 1, x.min() : x.max() + 1])
        scale = pen.BOX / max(crop.size)
        width, height = (max(1, round(side * scale)) for side in crop.size)
        crop = crop.resize((width, height), Image.Resampling.BILINEAR)
    # Moving by whole pixels, as MNIST did, leaves MNIST's own images unchanged.
    row, column = ndimage.center_of_mass(np.asarray(crop))
    image = Image.new("F", (pen.SIZE, pen.SIZE))
    image.paste(crop, (round(pen.MIDDLE - column), round(pen.MIDDLE - row)))
    return torch.tensor(np.asarray(image))[None]


def _ink_mask(picture: Image.Image) -> np.ndarray:
    """Clear ink, and fainter ink where it continues a clear stroke."""
    strength, grain = ink_strength(dark_on_light(picture))
    strength = without_ruling(strength)
    clear = max(threshold_otsu(strength), FAINTEST, 6 * grain)
    mask = apply_hysteresis_threshold(strength, max(0.6 * clear, 4 * grain), 1.25 * clear)
    # Close the pinholes and hairline breaks that a pencil or a dry marker leaves.
    size = max(3, min(mask.shape) // 250) | 1
    return ndimage.minimum_filter(ndimage.maximum_filter(mask, size), size)


def _without_clutter(pieces: list[Piece], width: int, height: int) -> list[Piece]:
    """Drop specks, a form's boxes, the page's edge, and scraps that the frame has cut off."""
    pieces = [piece for piece in pieces if not _boxes_in_writing(piece, pieces)]

    def hugs_the_frame(piece: Piece) -> bool:
        x, y = (piece.segments[:, 0] / (width, height)).T
        from_edge = np.minimum(np.minimum(x, 1 - x), np.minimum(y, 1 - y))
        return from_edge.min() < 0.03 and np.quantile(from_edge, 0.7) < 0.15

    inner = [piece for piece in pieces if not hugs_the_frame(piece)]
    largest = max((piece.size for piece in inner or pieces), default=0)
    # In a tight crop a real digit touches the frame too, but it is as large as the others.
    outer = [p for p in pieces if p not in inner and (not inner or 0.4 < p.size / largest < 1.5)]
    return [piece for piece in inner + outer if piece.size >= SPECK * largest]


def _boxes_in_writing(box: Piece, pieces: list[Piece]) -> bool:
    x, y = box.segments[:, 0].T
    from_side = np.min([x - box.left, box.right - x, y - box.top, box.bottom - y], axis=0)
    return np.quantile(from_side, 0.9) < 0.03 * min(box.width, box.height) and any(
        box.left < p.left <= p.right < box.right and box.top < p.top <= p.bottom < box.bottom
        for p in pieces
        if p.size > SPECK * box.size
    )
