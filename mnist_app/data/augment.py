"""Random distortions that leave a digit the same digit, applied to a whole batch at once."""

import torch
import torch.nn.functional as F
from torch import Tensor


def augment(images: Tensor, boldly: bool = False) -> Tensor:
    """Tilt, stretch, move, bend, and thin or thicken (B, 1, 28, 28) images in 0..1.

    Bold bends also change a symbol's proportions, as another person's hand would.
    """
    count, device = len(images), images.device

    def noise(*shape: int) -> Tensor:
        return torch.rand(count, *shape, device=device) * 2 - 1

    # Affine: each output pixel is looked up at a slightly different place in the input.
    limits = torch.tensor([[0.16, 0.22, 0.08], [0.1, 0.12, 0.08]], device=device)
    matrix = torch.eye(2, 3, device=device) + noise(2, 3) * limits  # (B, 2, 3)
    grid = F.affine_grid(matrix, [count, 1, 28, 28], align_corners=False)  # (B, 28, 28, 2)

    # Elastic: a coarse field of random pushes, enlarged until it is smooth.
    pushes = noise(2, 4, 4) * 0.17 if boldly else noise(2, 5, 5) * 0.11
    pushes = F.interpolate(pushes, size=28, mode="bilinear", align_corners=True)
    images = F.grid_sample(images, grid + pushes.permute(0, 2, 3, 1), align_corners=False)

    # A stroke's soft edge turns darker or lighter, which changes how wide it looks.
    return images.clamp(1e-6, 1) ** (2 ** noise(1, 1, 1))
