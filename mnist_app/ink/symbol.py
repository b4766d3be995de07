"""All the ink of a drawing or picture as one symbol: a (1, 28, 28) image in 0..1."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.ink import pen
from mnist_app.ink.strokes import to_pieces

COARSE = pen.SIZE + 4  # pixels; a picture no larger than this is too coarse to trace


def from_strokes(strokes: object) -> Tensor:
    pieces = to_pieces(strokes)
    if not pieces:
        raise UserError("The drawing has no ink.")
    return from_segments(np.concatenate(pieces))


def from_picture(picture: Image.Image) -> Tensor:
    """Find the ink, whatever the paper, and redraw it with the pad's pen."""
    from mnist_app.ink.pictures import tracing  # SciPy and scikit-image would slow every start-up

    picture = picture.convert("RGB")
    if max(picture.size) <= COARSE:
        if (image := tracing.as_mnist(picture)) is not None:
            return image
    elif pieces := tracing.trace(picture):
        return from_segments(np.concatenate([piece.segments for piece in pieces]))
    raise UserError("The picture has no ink.")


def from_photo(picture: Image.Image) -> Tensor:
    """For models that learnt from photographs: grey and small, and otherwise as it is."""
    small = picture.convert("L").resize((pen.SIZE, pen.SIZE), Image.Resampling.BILINEAR)
    return torch.tensor(np.asarray(small))[None] / 255


def from_segments(segments: np.ndarray) -> Tensor:
    return pen.draw(torch.from_numpy(segments)[None])[0]
