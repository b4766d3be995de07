"""Lines of writing with marks in them, made of strokes on a grid 100 high."""

import numpy as np

from tests.support import SHAPES


def arc(start, end, x=0, y=0, radius=25):
    turn = np.radians(np.linspace(start, end, 16))
    return np.stack([x + radius * np.sin(turn), y - radius * np.cos(turn)], axis=1).tolist()


SIGNS = SHAPES | {
    ".": [[(2, 97)]],
    ",": [[(10, 86), (9, 108), (0, 130)]],
    "-": [[(0, 54), (42, 52)]],
    "/": [[(55, -18), (0, 118)]],
    ":": [[(2, 32), (3, 34)], [(1, 82)]],
    "+": [[(0, 50), (70, 52)], [(36, 14), (34, 88)]],
    "×": [[(0, 20), (60, 90)], [(62, 20), (2, 88)]],
    "=": [[(0, 38), (48, 37)], [(0, 66), (50, 66)]],
    "%": [arc(0, 360, 14, 16, 14), [(70, 0), (0, 100)], arc(0, 360, 58, 84, 14)],
    "(": [[(16 * t * t, 50 + 62 * t) for t in np.linspace(-1, 1, 15)]],
    ")": [[(-16 * t * t, 50 + 62 * t) for t in np.linspace(-1, 1, 15)]],
    "²": [[(0.45 * x, 0.45 * y - 25) for x, y in SHAPES["2"][0]]],
    "₂": [[(0.5 * x, 0.5 * y + 62) for x, y in SHAPES["2"][0]]],
    "*": [[(40, 0), (66, 100), (0, 36), (84, 36), (14, 100), (40, 0)]],
}


def write(text, gap=22, size=1.2):
    drawing, left = [], 30
    for letter in text:
        if letter == " ":
            left += 82
            continue
        shape = [np.array(stroke, float) for stroke in SIGNS[letter]]
        xs = np.concatenate(shape)[:, 0]
        drawing += [
            ((stroke + np.array([left - xs.min(), 50])) * size).tolist() for stroke in shape
        ]
        left += np.ptp(xs) + gap
    return drawing
