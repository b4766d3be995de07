"""A tiny notation for families of pen strokes, and sampling from it.

    "0~40,30 50,0 ; 50,100 | 20,100 80,100"        a 1 with a flag and a foot

A point is `x,y`, with y pointing down and a digit about 100 high. The pen runs through the
points in a smooth curve, turns a sharp corner at `;` and lifts at `|`. `0~40` is a number drawn
from that range; a range written twice in one template is the same number both times.
"""

import functools
import re

import torch
from torch import Tensor

STEPS = 2  # straight segments between two points of a curve; plenty at 20 pixels high
NUMBER = re.compile(r"[-\d~]+")


def sample(template: str, count: int) -> Tensor:
    """Draw `count` members of a family, as (count, S, 2, 2) segments."""
    numbers = NUMBER.findall(template)
    drawn = {text: _draw_number(text, count) for text in dict.fromkeys(numbers)}
    points = torch.stack([drawn[text] for text in numbers], dim=1).reshape(count, -1, 2)

    curves, first = [], 0
    for stroke in template.split("|"):
        for index, part in enumerate(stroke.split(";")):
            last = first + part.count(",")
            corner = 1 if index else 0  # after a corner, start from the previous point
            curves.append(curve(points[:, first - corner : last]))
            first = last
    return torch.cat(curves, dim=1)


def curve(points: Tensor) -> Tensor:
    """Segments along a smooth curve through (B, K, 2) points."""
    return join(_spline(points.shape[1]) @ points)


def join(points: Tensor) -> Tensor:
    """Straight segments from each of (B, K, 2) points to the next."""
    return torch.stack([points[:, :-1], points[:, 1:]], dim=2)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def _draw_number(text: str, count: int) -> Tensor:
    low, _, high = text.partition("~")
    return uniform(float(low), float(high or low), count)


@functools.cache
def _spline(count: int) -> Tensor:
    """The matrix that takes `count` points to a Catmull-Rom curve through them."""
    eye = torch.eye(count)
    padded = torch.cat([2 * eye[:1] - eye[1:2], eye, 2 * eye[-1:] - eye[-2:-1]])
    slope = (padded[2:] - padded[:-2]) / 2
    t = (torch.arange(STEPS) / STEPS)[:, None, None]
    between = (
        (2 * t**3 - 3 * t**2 + 1) * eye[:-1]
        + (t**3 - 2 * t**2 + t) * slope[:-1]
        + (3 * t**2 - 2 * t**3) * eye[1:]
        + (t**3 - t**2) * slope[1:]
    )  # (STEPS, count - 1, count)
    return torch.cat([between.transpose(0, 1).flatten(0, 1), eye[-1:]])
