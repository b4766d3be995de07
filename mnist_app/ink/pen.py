"""Draw line segments the way MNIST's digits look.

`draw` is all tensor operations, so the same code draws the pad's strokes, draws
generated training data in batches, and exports to ONNX for the static page.
"""

import numpy as np
import torch
from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.ink.strokes import to_pieces

SIZE = 28  # MNIST's images are 28×28, ...
BOX = 20  # ... with the digit fitted into 20×20, ...
MIDDLE = 14  # ... and its centre of mass on this row and column.
PEN_WIDTH = 1.9  # pixels: the fine side of MNIST's usual strokes, so that small loops stay open


def from_strokes(strokes: object) -> Tensor:
    """A whole drawing as one (1, 28, 28) image in 0..1."""
    pieces = to_pieces(strokes)
    if not pieces:
        raise UserError("The drawing has no ink.")
    return from_segments(np.concatenate(pieces))


def from_segments(segments: np.ndarray) -> Tensor:
    return draw(torch.from_numpy(segments)[None])[0]


def draw(segments: Tensor, width: float | Tensor = PEN_WIDTH) -> Tensor:
    """Turn (B, S, 2, 2) segments, each a start and an end point, into (B, 1, 28, 28) ink.

    The segments may be of any size and anywhere. `width` is a number or a (B, 1) tensor.
    """
    # Scale and move each drawing so that its ink just fits the box.
    points = segments.flatten(1, 2)  # (B, 2S, 2)
    low, high = points.amin(dim=1), points.amax(dim=1)  # (B, 2)
    extent = (high - low).amax(dim=1, keepdim=True).clamp(min=1e-6)  # (B, 1)
    scale = (BOX - width) / extent  # (B, 1)
    segments = (segments - (low + high)[:, None, None] / 2) * scale[:, None, None]

    # Describe each segment by its middle, its half length and its direction.
    start, end = segments[:, :, 0], segments[:, :, 1]  # (B, S, 2)
    middle_x, middle_y = ((start + end) / 2).unbind(dim=2)  # (B, S)
    step = end - start + 1e-5  # the nudge gives a dot a direction too
    length = step.square().sum(dim=2, keepdim=True).sqrt().clamp(min=1e-9)  # (B, S, 1)
    cos, sin = (step / length).unbind(dim=2)  # (B, S)

    # How far each pixel is from that middle, along and across the segment. Both are linear
    # in the pixel's (x, y, 1), so one matrix product each does all the pixels.
    axis = torch.arange(BOX) - (BOX - 1) / 2
    y, x = torch.meshgrid(axis, axis, indexing="ij")
    pixels = torch.stack([x, y, torch.ones_like(x)]).flatten(1)  # (3, 400)
    along = torch.stack([cos, sin, -cos * middle_x - sin * middle_y], dim=2) @ pixels
    across = torch.stack([-sin, cos, sin * middle_x - cos * middle_y], dim=2) @ pixels
    beyond = along.abs_().sub_(length / 2).relu_()  # (B, S, 400), past the segment's ends
    distance = beyond.square_().add_(across.square_()).amin(dim=1).sqrt()  # (B, 400)

    # Ink fades out over one pixel at the pen's edge: that is the anti-aliasing.
    ink = (width / 2 + 0.5 - distance).clamp(0, 1)
    return centre(ink.reshape(-1, BOX, BOX))


def centre(ink: Tensor) -> Tensor:
    """Place (B, 20, 20) ink on (B, 1, 28, 28) images with its centre of mass in the middle."""
    rows = _shift(ink.sum(dim=2))  # (B, 28, 20)
    columns = _shift(ink.sum(dim=1))  # (B, 28, 20)
    return (rows @ ink @ columns.transpose(1, 2))[:, None]


def _shift(profile: Tensor) -> Tensor:
    """Matrices that move the mean of each (B, 20) profile to MIDDLE, interpolating linearly."""
    source = torch.arange(BOX)
    mean = (profile * source).sum(dim=1) / profile.sum(dim=1).clamp(min=1e-6)  # (B,)
    offset = (MIDDLE - mean).clamp(0, SIZE - BOX)  # lopsided ink must not fall off the edge
    target = source + offset[:, None, None]  # (B, 1, 20)
    return (1 - (torch.arange(SIZE)[:, None] - target).abs()).clamp(min=0)
