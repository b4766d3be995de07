"""Propose the digits in a picture's line, where strokes have run together into blots.

Blots are cut into slices, and a small network judges each run of neighbouring slices: is it one
whole digit? It never says which. `training/judge.py` makes its weights.
"""

import functools
from pathlib import Path
from statistics import median

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from mnist_app.handwriting.grouping import HOPELESS, Group, merge_certain
from mnist_app.handwriting.layout import TALL
from mnist_app.handwriting.pictures.cuts import slices
from mnist_app.handwriting.piece import Piece, merge

WEIGHTS = Path(__file__).with_name("judge.safetensors")
MAX_SLICES = 7  # in one digit
WIDEST = 1.9  # digit heights
JUDGE_WEIGHT = 2.0  # against the doubt of the run that names the digits
ROWS, COLUMNS, DIGIT_HEIGHT = 24, 32, 16  # pixels of the judge's view


class Judge(nn.Sequential):
    """From (B, 2, 24, 32) views to the (B, 1) log-odds that each shows one whole digit."""

    def __init__(self) -> None:
        super().__init__(
            *_block(2, 16, stride=2),  # (B, 16, 12, 16)
            *_block(16, 32, stride=1),  # (B, 32, 12, 16)
            *_block(32, 48, stride=2),  # (B, 48, 6, 8)
            *_block(48, 64, stride=2),  # (B, 64, 3, 4)
            nn.Flatten(),
            nn.Linear(64 * 3 * 4, 64),
            nn.ReLU(),
            nn.Linear(64, 1),
        )


def _block(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU()]


def propose(line: list[Piece]) -> list[Group]:
    """Like `grouping.propose`, with the judge's surprise as the cost."""
    runs, views = candidates(line)
    with torch.no_grad():
        costs = F.softplus(-_trained()(views.float())).flatten().tolist()
    return [
        Group(start, end, ink, JUDGE_WEIGHT * cost)
        for (start, end, ink), cost in zip(runs, costs, strict=True)
        if cost < HOPELESS or end - start == 1
    ]


def candidates(line: list[Piece]) -> tuple[list[tuple[int, int, Piece]], Tensor]:
    """Each run of slices as (start, end, ink), and a view of each: itself, and what is around."""
    blots = merge_certain(line)
    tallest = max(blot.height for blot in blots)
    height = max(median(blot.height for blot in blots if blot.height >= TALL * tallest), 1)
    pieces = [piece for blot in blots for piece in slices(blot, height)]

    runs, views = [], []
    for end in range(1, len(pieces) + 1):
        around = merge(pieces[max(0, end - 2 * MAX_SLICES) : end + MAX_SLICES])
        for start in range(max(0, end - MAX_SLICES), end):
            ink = merge(pieces[start:end])
            if ink.width < WIDEST * height or end - start == 1:
                runs.append((start, end, ink))
                views.append([_view(piece, ink, height) for piece in (ink, around)])
    return runs, torch.from_numpy(np.array(views))


def _view(piece: Piece, middle: Piece, height: float) -> np.ndarray:
    """The pixels that the ends of its segments fall on. Traced segments are under one long."""
    points = (piece.segments.reshape(-1, 2) - (middle.x, middle.y)) * (DIGIT_HEIGHT / height)
    view = np.zeros((ROWS + 2, COLUMNS + 2), dtype=bool)  # what is outside falls on the rim
    columns = (points[:, 0] + COLUMNS / 2 + 1).clip(0, COLUMNS + 1).astype(int)
    view[(points[:, 1] + ROWS / 2 + 1).clip(0, ROWS + 1).astype(int), columns] = True
    return view[1:-1, 1:-1]


@functools.cache
def _trained() -> Judge:
    with torch.random.fork_rng(devices=[]):  # a notebook's random numbers must not notice us
        judge = Judge()
    judge.load_state_dict(load_file(WEIGHTS))
    return judge.eval()
