"""Any kind of drawing as the tensor that a model trained on MNIST expects."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.handwriting import symbol
from mnist_app.handwriting.pictures.opening import MAX_BYTES, open_picture
from mnist_app.handwriting.piece import merge
from mnist_app.ink import pen
from mnist_app.ink.strokes import to_pieces


def preprocess(drawing: Any) -> Tensor | None:
    """One symbol as a (1, 1, 28, 28) tensor in 0..1, white on black, or None if there is no ink.

    `drawing` is a list of strokes, a PIL image, a picture's path, an array or tensor of pixels, or
    the value of a `gr.Sketchpad`.
    """
    if isinstance(drawing, Mapping) and "composite" in drawing:
        drawing = drawing["composite"]
    if drawing is None:
        return None
    if isinstance(drawing, list):
        return pen.from_strokes(drawing)[None] if to_pieces(drawing) else None

    # Imported here because SciPy and scikit-image would slow every start-up.
    from mnist_app.handwriting.pictures import tracing

    picture = open_picture(_as_file(drawing))
    if max(picture.size) <= symbol.COARSE:
        image = tracing.as_mnist(picture)
        return None if image is None else image[None].clamp(0, 1)
    pieces = tracing.trace(picture)
    return pen.from_segments(merge(pieces).segments)[None] if pieces else None


def _as_file(drawing: Any) -> bytes:
    """So that all kinds share a file's limits, and its handling of transparency and rotation."""
    if isinstance(drawing, str | os.PathLike):
        with Path(drawing).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    picture = drawing if isinstance(drawing, Image.Image) else _from_pixels(drawing)
    buffer = io.BytesIO()
    picture = picture if picture.mode.startswith(("I", "F")) else picture.convert("RGBA")
    picture.save(buffer, "TIFF", compression="packbits", exif=picture.getexif())
    return buffer.getvalue()


def _from_pixels(array: Any) -> Image.Image:
    if isinstance(array, Tensor):
        array = array.detach().cpu().float().numpy()
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "buif":
        raise UserError("Give strokes, a picture, an array of pixels or a gr.Sketchpad's value.")
    pixels = array.squeeze().astype(np.float32)
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = pixels.transpose(1, 2, 0)  # PyTorch puts the channels first
    if not (pixels.size and (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4))):
        raise UserError(f"An array of shape {array.shape} is not one picture.")
    if not np.isfinite(pixels).all():
        raise UserError("The picture has pixels that are NaN or infinite.")
    pixels -= min(pixels.min(), 0)  # as after `transforms.Normalize`
    return Image.fromarray((255 * pixels / max(pixels.max(), 1e-9)).round().astype(np.uint8))
