"""The ink of a picture, or a piece of a number, as one symbol: a (1, 28, 28) image in 0..1."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.handwriting.piece import Piece
from mnist_app.ink import pen

COARSE = pen.SIZE + 4  # pixels; a picture no larger than this is too coarse to trace
FINE_PEN = 1.6  # pixels; keeps the loops of narrow digits open
UPRIGHT, MAX_LEAN = 0.5, 0.7  # the share of a digit's lean that is taken out, and its limit
BATCH = 8  # drawings of about the same length that the pen takes together


def from_picture(picture: Image.Image) -> Tensor:
    """Find the ink, whatever the paper, and redraw it with the pad's pen."""
    from mnist_app.handwriting.pictures import (
        tracing,  # SciPy and scikit-image would slow every start-up
    )

    picture = picture.convert("RGB")
    if max(picture.size) <= COARSE:
        if (image := tracing.as_mnist(picture)) is not None:
            return image
    elif pieces := tracing.trace(picture):
        return pen.from_segments(np.concatenate([piece.segments for piece in pieces]))
    raise UserError("The picture has no ink.")


def from_photo(picture: Image.Image) -> Tensor:
    """For models that learnt from photographs: grey and small, and otherwise as it is."""
    small = picture.convert("L").resize((pen.SIZE, pen.SIZE), Image.Resampling.BILINEAR)
    return torch.tensor(np.asarray(small))[None] / 255


def from_each(inks: list[Piece], in_number: bool) -> Tensor:
    """One image for each piece. In a number, people write narrower and lean more than in MNIST."""
    drawings = [_more_upright(ink) if in_number else ink.segments for ink in inks]
    order = sorted(range(len(inks)), key=lambda index: len(drawings[index]))
    images = torch.empty(len(inks), 1, pen.SIZE, pen.SIZE)
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        shape = drawings[batch[-1]].shape  # the shorter ones repeat, which draws nothing new
        segments = torch.from_numpy(np.stack([np.resize(drawings[i], shape) for i in batch]))
        images[batch] = pen.draw(segments, FINE_PEN if in_number else pen.PEN_WIDTH)
    return images


def _more_upright(ink: Piece) -> np.ndarray:
    shear = UPRIGHT * min(max(ink.lean, -MAX_LEAN), MAX_LEAN)
    return ink.segments @ np.array([[1, 0], [shear, 1]], dtype=np.float32)
