"""Compose digits into lines as hurried people write them: touching, joined, shrinking, smudged."""

import random

import numpy as np
from PIL import Image, ImageDraw

ROWS, COLUMNS = 96, 420
HEIGHT = 46  # pixels, of a digit of the usual size
PAPER, STRAY = 0, 255  # in a line's map; the digits are numbered from 1


def compose(digits: list[np.ndarray], zeros: list[np.ndarray], choose: random.Random) -> np.ndarray:
    """A map of which digit inks each pixel. The digits to pick from are (28, 28) bytes."""
    picked = choose.choices(digits, k=choose.choice([1, 2, 3, 4, 4, 5]))
    round_sum = choose.choices(zeros, k=choose.randint(2, 3)) if choose.random() < 0.25 else []
    slant, breadth = choose.gauss(0.05, 0.18), choose.lognormvariate(0, 0.18)
    level, crowding, joining = choose.uniform(110, 200), choose.random(), choose.random() ** 3
    zero_size = choose.uniform(0.45, 1)

    line = np.full((ROWS, COLUMNS), PAPER, dtype=np.uint8)
    for number, digit in enumerate(picked[: 5 - len(round_sum)] + round_sum, 1):
        is_zero = any(digit is zero for zero in round_sum)
        size = (zero_size if is_zero else 1) * choose.lognormvariate(0, 0.1)
        wide = breadth * choose.lognormvariate(0.2 * is_zero, 0.12)
        ink = _enlarge(digit, size, wide, slant, choose) > level
        if not ink.any():
            continue
        gap = choose.randint(-4, 0) if choose.random() < crowding else choose.randint(2, 20)
        ink = _beside(line, ink, gap)
        if number > 1 and choose.random() < (0.6 if is_zero else joining):
            _join(line, line == number - 1, ink, choose)
        line[ink] = number
    return _smudge(line, choose)


def _enlarge(
    digit: np.ndarray, size: float, breadth: float, slant: float, choose: random.Random
) -> np.ndarray:
    """The digit at the left end of an empty line."""
    down = 20 / (HEIGHT * size)
    across = down / breadth
    middle = ROWS / 2 + choose.gauss(0, 3) + (1 - size) * HEIGHT * choose.uniform(-0.1, 0.5)
    shear = slant * across
    matrix = (across, shear, 14 - across * ROWS / 2 - shear * middle, 0, down, 14 - down * middle)
    square = Image.fromarray(digit).transform(
        (ROWS, ROWS), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    )
    return np.pad(np.asarray(square), ((0, 0), (0, COLUMNS - ROWS)))


def _beside(line: np.ndarray, ink: np.ndarray, gap: int) -> np.ndarray:
    """Slide the ink to `gap` pixels from the first place where it would touch the line."""
    if not line.any():
        return ink
    columns = np.arange(COLUMNS)
    right = np.where(line, columns, -COLUMNS).max(axis=1)
    left = np.where(ink, columns, COLUMNS).min(axis=1)
    shift = max((right - left).max(), right.max() - left.min() - HEIGHT // 3) + gap
    return np.roll(ink, np.clip(shift, 0, COLUMNS - ROWS), axis=1)


def _join(line: np.ndarray, before: np.ndarray, after: np.ndarray, choose: random.Random) -> None:
    """The pen is not lifted: it leaves one digit's right side for the top of the next."""
    if before.any():
        leaving, landing = np.argwhere(before), np.argwhere(after)
        start = leaving[(leaving @ (choose.uniform(-1.5, 1.5), 1)).argmax()]
        end = landing[(landing @ (choose.uniform(0.3, 2), 1)).argmin()]
        _scratch(line, [*start[::-1], *end[::-1]], STRAY)


def _smudge(line: np.ndarray, choose: random.Random) -> np.ndarray:
    """Add scraps of the paper's pattern, and break a stroke here and there."""
    inked = np.argwhere(line)
    for _ in range(choose.choice([0, 0, 2, 6]) if len(inked) else 0):
        y, x = inked[choose.randrange(len(inked))]
        end = x + choose.uniform(-12, 12), y + choose.uniform(-6, 6)
        _scratch(line, [x, y, *end], choose.choice([STRAY, STRAY, PAPER]))
    return line


def _scratch(line: np.ndarray, ends: list[float], value: int) -> None:
    stroke = Image.new("1", (COLUMNS, ROWS))
    ImageDraw.Draw(stroke).line([float(end) for end in ends], 1, width=3)
    line[np.asarray(stroke) & ((line == PAPER) | (value == PAPER))] = value
