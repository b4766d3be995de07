"""Turn a blot of ink into the strokes that a pen would have drawn along its middle."""

import numpy as np
from PIL import Image
from skimage.morphology import skeletonize

from mnist_app.ink.strokes import join

SIDE = 90  # pixels; a blot that is several times this both ways is shrunk, which loses nothing
POINTS = 22  # along a stroke as long as the blot is high: about one for each pixel of MNIST
SPUR = 0.8  # of the pen's width: a shorter side branch is only a bump in the stroke's edge

Pixel = tuple[int, int]


def centre_line(blot: np.ndarray) -> np.ndarray:
    """(S, 2, 2) segments, in the pixels of the (height, width) mask."""
    shrink = max(1, min(blot.shape) // SIDE)
    small = np.asarray(Image.fromarray(blot).convert("L").reduce(shrink)) > 0
    skeleton = skeletonize(small)
    neighbours = _neighbours(skeleton)
    paths = _paths(neighbours)
    if not paths:
        return join(np.array([blot.shape[::-1]], dtype=np.float32) / 2)
    pen_width = small.sum() / skeleton.sum()

    def is_spur(path: list[Pixel]) -> bool:
        loose, fixed = sorted(len(neighbours[end]) for end in (path[0], path[-1]))
        return loose == 1 and fixed > 2 and len(path) < SPUR * pen_width

    every = max(1, len(small) // POINTS)
    kept = [path for path in paths if not is_spur(path)] or paths
    segments = [join(np.array(path[:-1:every] + path[-1:], dtype=np.float32)) for path in kept]
    return (np.concatenate(segments) + 0.5) * shrink


def _neighbours(skeleton: np.ndarray) -> dict[Pixel, list[Pixel]]:
    """Each pixel's neighbours, without the diagonals that merely cut a corner."""
    found: dict[Pixel, list[Pixel]] = {(x, y): [] for x, y in np.argwhere(skeleton.T).tolist()}
    for x, y in found:
        for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)):
            other = x + dx, y + dy
            if other in found and not (
                dx and dy and ((x + dx, y) in found or (x, y + dy) in found)
            ):
                found[x, y].append(other)
                found[other].append((x, y))
    return found


def _paths(neighbours: dict[Pixel, list[Pixel]]) -> list[list[Pixel]]:
    """Walk from each end or junction to the next, and then round any plain rings."""
    unwalked = {pixel: list(others) for pixel, others in neighbours.items()}
    paths = []
    for start in sorted(neighbours, key=lambda pixel: len(neighbours[pixel]) == 2):
        while unwalked[start]:
            path = [start]
            while unwalked[path[-1]] and (len(path) == 1 or len(neighbours[path[-1]]) == 2):
                step = unwalked[path[-1]].pop()
                unwalked[step].remove(path[-1])
                path.append(step)
            paths.append(path)
    return paths
