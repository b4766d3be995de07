"""Generate digits in many handwriting styles, drawn with the same pen as the pad's strokes."""

import torch
from torch import Tensor

from mnist_app.data.generated.forms import FORMS
from mnist_app.data.generated.templates import sample, uniform
from mnist_app.ink import pen


def digits(count: int) -> tuple[Tensor, Tensor]:
    """Return about `count` (N, 1, 28, 28) images, as many of each form, and their labels."""
    forms = [(digit, template) for digit in FORMS for template in FORMS[digit].values()]
    each = max(1, round(count / len(forms)))
    images = [ink(in_some_hand(with_hooks(sample(template, each)))) for _, template in forms]
    return torch.cat(images), torch.tensor([digit for digit, _ in forms]).repeat_interleave(each)


def with_hooks(segments: Tensor) -> Tensor:
    """Some pens skid as they land or lift, which leaves a little hook."""
    ends = torch.stack([segments[:, 0, 0], segments[:, -1, 1]], dim=1)  # (B, 2, 2)
    skid = torch.randn_like(ends) * 9 * (torch.rand(len(segments), 2, 1) < 0.2)
    return torch.cat([segments, torch.stack([ends, ends + skid], dim=2)], dim=1)


def in_some_hand(segments: Tensor) -> Tensor:
    """Give each of (B, S, 2, 2) drawings its own wobble, proportions, slant and tilt."""
    count = len(segments)
    points = (segments.flatten(1, 2) - 50) / 100  # (B, 2S, 2)

    # Slow waves push nearby points the same way, so lines bend but stay joined.
    waves = torch.sin(points @ (torch.randn(count, 2, 4) * 4) + uniform(0, 6.3, count, 1, 4))
    points = points + waves @ (torch.randn(count, 4, 2) * 0.032)

    x, y = points.unbind(dim=2)
    breadth = (torch.randn(count, 1).clamp(-2, 2.5) * 0.31).exp()
    slant = torch.randn(count, 1) * 0.17 + 0.08
    tilt = torch.randn(count, 1) * 0.09 - 0.01
    x = x * breadth - y * slant
    y = y + x * tilt
    return torch.stack([x, y], dim=2).reshape(segments.shape)


def ink(segments: Tensor) -> Tensor:
    """Draw with pens of several widths, in batches small enough for the processor's cache."""
    return torch.cat(
        [pen.draw(batch, uniform(1.7, 3.0, len(batch), 1)) for batch in segments.split(96)]
    )
