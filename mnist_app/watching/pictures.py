"""Pictures of what a watched model gets and makes."""

import math

from torch import Tensor

MIN_SIDE = 8  # pixels; anything smaller is more likely a list of features


def as_images(batch: Tensor) -> Tensor | None:
    """(N, H, W) in grey, or (N, H, W, 3) in colours from 0 to 1. None if these are no images."""
    batch = batch.detach().float().cpu()
    if batch.dim() == 2 and (side := math.isqrt(batch.shape[1])) ** 2 == batch.shape[1]:
        batch = batch.reshape(-1, side, side)
    if batch.dim() == 3:
        batch = batch[:, None]
    if batch.dim() != 4 or batch.shape[1] not in (1, 3) or min(batch.shape[2:]) < MIN_SIDE:
        return None
    if (batch == batch[:, :1]).all() or batch.shape[1] == 1:
        return batch[:, 0]
    return ((batch - batch.min()) / (batch.max() - batch.min())).permute(0, 2, 3, 1)
