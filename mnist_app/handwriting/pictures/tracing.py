"""Trace the ink in a picture, so that the pad's pen can redraw it at MNIST's stroke width."""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold, threshold_otsu

from mnist_app.errors import UserError
from mnist_app.handwriting.layout import SPECK
from mnist_app.handwriting.pictures.paper import FAINTEST, dark_on_light, ink_strength
from mnist_app.handwriting.pictures.ruling import without_rules, without_ruling
from mnist_app.handwriting.pictures.skeleton import centre_line
from mnist_app.handwriting.piece import Piece, merge
from mnist_app.ink import pen

SMALLEST = 7  # pixels; nothing smaller can be read as a digit
MAX_BLOTS = 600
TRACING_SIZE = 120  # small pictures are enlarged to this, so that their lines trace smoothly
SMALL_WRITING = 45  # pixels high; on a large page, it is traced again from a crop
BLUR = 0.7  # pixels; evens out the fine pattern of a cheque's paper
GRAIN = 3.5  # ink is this many times as strong as the paper's grain, at least
# In units of the level that parts ink from paper: clear ink, and the faintest that continues it.
CLEAR, FAINT_ON_PLAIN_PAPER, FAINT_ON_GRAINY = 1.25, 0.5, 0.75
HALO, HALO_WIDTH = 0.55, 9  # a stroke's edge fades to this share of the darkest ink nearby


def trace(picture: Image.Image) -> list[Piece]:
    """The centre line of each blot of ink, in the picture's pixels."""
    pieces = _trace_once(picture)
    if not pieces or max(piece.height for piece in pieces) > SMALL_WRITING:
        return pieces
    edges = np.add(merge(pieces).box, np.array([-1, -1, 1, 1]) * SMALL_WRITING / 2)
    left, top, right, bottom = edges.clip(0, picture.size * 2).astype(int).tolist()
    crop = picture.crop((left, top, right, bottom))
    if _zoom(crop) == _zoom(picture) or _zoom(picture) > 1:
        return pieces
    corner = np.array([left, top], dtype=np.float32)
    return [Piece.of(piece.segments + corner) for piece in _trace_once(crop)] or pieces


def _zoom(picture: Image.Image) -> int:
    return max(1, min(round(TRACING_SIZE / min(picture.size)), 1000 // max(picture.size)))


def _trace_once(picture: Image.Image) -> list[Piece]:
    zoom = _zoom(picture)
    mask = _ink_mask(picture.resize((picture.width * zoom, picture.height * zoom)), zoom)
    for box, blot in _blots(mask):
        mask[box] &= ~blot | without_rules(blot)
    pieces = trace_mask(mask, max(SMALLEST * zoom, max(mask.shape) / 100))
    return _without_clutter([Piece.of(piece.segments / zoom) for piece in pieces], *picture.size)


def trace_mask(mask: np.ndarray, smallest: float = SMALLEST) -> list[Piece]:
    blots = _blots(mask)
    sizes = [max(blot.shape) for _, blot in blots]
    if sum(size >= smallest for size in sizes) > MAX_BLOTS:
        raise UserError("The picture has too many marks. Crop it to the digits.")
    if max(sizes, default=0) < smallest:
        return []
    edges = np.count_nonzero(np.diff(mask, axis=0)) + np.count_nonzero(np.diff(mask, axis=1))
    pen_width = 2.5 * mask.sum() / max(edges, 1)
    return [
        Piece.of(centre_line(blot) + np.array([columns.start, rows.start], dtype=np.float32))
        for (rows, columns), blot in blots
        if max(blot.shape) >= smallest or blot.sum() > 0.7 * pen_width**2
    ]


def _blots(mask: np.ndarray) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    return [(box, labels[box] == n) for n, box in enumerate(ndimage.find_objects(labels), 1)]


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


def _ink_mask(picture: Image.Image, zoom: int) -> np.ndarray:
    """Clear ink, and fainter ink where it continues a clear stroke."""
    strength, grain = ink_strength(dark_on_light(picture), BLUR * zoom)
    strength = without_ruling(strength)
    level = max(threshold_otsu(strength), FAINTEST, GRAIN * grain)
    faint = np.clip(2 * GRAIN * grain, FAINT_ON_PLAIN_PAPER * level, FAINT_ON_GRAINY * level)
    mask = apply_hysteresis_threshold(strength, faint, CLEAR * level)
    # A dark stroke's halo would fill its loops and reach its neighbours. A pale stretch of the
    # stroke itself is no halo: it is darker than what lies on either side.
    is_crest = strength > ndimage.gaussian_filter(strength, 2) + GRAIN * grain
    mask &= is_crest | (strength > HALO * ndimage.maximum_filter(strength, HALO_WIDTH))
    # Close the pinholes and hairline breaks that a pencil or a dry marker leaves.
    size = max(3, min(mask.shape) // 250) | 1
    mask = ndimage.minimum_filter(ndimage.maximum_filter(mask, size), size)
    # Grain that only a halo joined to a stroke is now loose, and would pass for a mark.
    return apply_hysteresis_threshold(np.where(mask, strength, -1), -1, CLEAR * level)


def _without_clutter(pieces: list[Piece], width: int, height: int) -> list[Piece]:
    """Drop specks, a form's boxes, the page's edge, and scraps that the frame has cut off."""
    pieces = [piece for piece in pieces if not _boxes_in_writing(piece, pieces)]

    def hugs_the_frame(piece: Piece) -> bool:
        x, y = piece.points.T
        from_edge = np.min([x, width - x, y, height - y], axis=0) / min(width, height)
        return from_edge.min() < 0.03 and np.quantile(from_edge, 0.7) < 0.15

    inner = [piece for piece in pieces if not hugs_the_frame(piece)]
    largest = max((piece.size for piece in inner or pieces), default=0)
    # In a tight crop a real digit touches the frame too, but it is as large as the others.
    outer = [p for p in pieces if p not in inner and (not inner or 0.4 < p.size / largest < 1.5)]
    return inner + outer


def _boxes_in_writing(box: Piece, pieces: list[Piece]) -> bool:
    x, y = box.points.T
    from_side = np.min([x - box.left, box.right - x, y - box.top, box.bottom - y], axis=0)
    return np.quantile(from_side, 0.9) < 0.03 * min(box.width, box.height) and any(
        box.left < p.left <= p.right < box.right and box.top < p.top <= p.bottom < box.bottom
        for p in pieces
        if p.size > SPECK * box.size
    )
