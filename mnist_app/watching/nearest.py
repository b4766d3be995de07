"""Find the MNIST image behind one that was made noisy, shifted, resized or turned.

Both are brought to one place and size first. A match counts only if it is far closer than any
other image of the 70,000, as many digits look much alike.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.runs.classifier import SIDE
from mnist_app.watching.mnist_index import UNKNOWN, all_images

CELLS = 12  # along each side of what is compared
REACH = 1.7  # of that, from the ink's centre, in units of the ink's spread
FAINT = 0.3  # of the strongest ink; anything fainter may be noise
CLOSER = 0.35  # a match's squared distance, as a share of the next image's
HOPELESS = 0.95  # of the images, still unmatched once some turns have been tried
DEGREES = (18, -18, 6, -6, 12, -12, 24, -24, 30, -30)
FEW_LEFT = 0.25  # of the images; a further search would tell little
CHUNK = 2000  # images


def as_grey(inputs: Tensor) -> Tensor | None:
    """(B, 28, 28) copies, if these are square images of one channel or three."""
    size = inputs.numel() // len(inputs)
    channels = 3 if inputs.dim() == 4 and inputs.shape[1] == 3 else 1
    side = math.isqrt(size // channels)
    if side < SIDE // 2 or channels * side * side != size:
        return None
    images = inputs.detach().reshape(-1, channels, side, side).float().mean(dim=1, keepdim=True)
    return F.interpolate(images.cpu(), SIDE, mode="bilinear", antialias=True)[:, 0]


def numbers_of(images: Tensor) -> np.ndarray:
    """For each of (B, 28, 28) images, its number in MNIST, or UNKNOWN."""
    numbers, is_sure = matches(images)
    return np.where(is_sure, numbers, UNKNOWN)


@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def matches(images: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """For each of (B, 28, 28) images: the number of the nearest, and whether it is surely that."""
    numbers = torch.zeros(len(images), dtype=torch.long)
    doubts = torch.ones(len(images), dtype=torch.float32)
    for tried, (ink, degrees) in enumerate(_views(images.nan_to_num())):
        left = (doubts >= CLOSER).nonzero()[:, 0]
        share = len(left) / len(images)
        if share <= FEW_LEFT or (share > HOPELESS and tried > 3):
            break
        likeness, nearest = (_shapes(ink[left], degrees) @ _mnists_shapes().T).topk(2)
        best, second = (1.0001 - likeness).T  # rounding must not choose between equals
        is_better = best / second < doubts[left]
        numbers[left[is_better]] = nearest[is_better, 0]
        doubts[left[is_better]] = (best / second)[is_better]
    return numbers.numpy(), (doubts < CLOSER).numpy()


def _views(images: Tensor) -> Iterator[tuple[Tensor, int]]:
    """Ink on paper of 0, and an angle to turn it by, for each change that may have been made."""
    paper = images.flatten(1).median(dim=1).values[:, None, None]
    ink = (images - paper) * (images - paper).pow(3).sum().sign()  # it may be dark on light
    yield ink, 0
    low, high = images.aminmax(dim=0)  # each pixel may have had its own mean and deviation
    yield (images - low) / (high - low), 0
    for degrees in DEGREES:
        yield ink, degrees


def _shapes(ink: Tensor, degrees: int = 0) -> Tensor:
    """(B, CELLS²) vectors of length 1, which do not depend on the ink's place and size."""
    along = (torch.arange(SIDE, dtype=ink.dtype) + 0.5) * 2 / SIDE - 1
    blur = (-(((along[:, None] - along) * SIDE / 2) ** 2) / 2).exp()  # by one pixel
    ink = blur @ ink.nan_to_num(0, 0, 0) @ blur
    ink = (ink - FAINT * ink.amax(dim=(1, 2), keepdim=True)).clamp_(min=0)
    profiles = torch.stack([ink.sum(dim=1), ink.sum(dim=2)], dim=1)  # (B, 2, 28), for x and y
    profiles = F.normalize(profiles, p=1, dim=2)
    centre = profiles @ along  # (B, 2)
    spread = (profiles @ along**2 - centre**2).sum(dim=1).clamp(min=0).sqrt()
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = REACH * spread[:, None, None] * ink.new_tensor([[cos, -sin], [sin, cos]])
    size = [len(ink), 1, CELLS, CELLS]
    grid = F.affine_grid(torch.cat([turn, centre[:, :, None]], dim=2), size, align_corners=False)
    cells = F.grid_sample(ink[:, None], grid, align_corners=False).flatten(1)
    return F.normalize(cells - cells.mean(dim=1, keepdim=True))


@functools.cache
def _mnists_shapes() -> Tensor:
    parts = (chunk for part in all_images() for chunk in part.split(CHUNK))
    return torch.cat([_shapes(chunk.float()) for chunk in parts])
