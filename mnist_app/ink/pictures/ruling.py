"""Take the lines of ruled or squared paper out of a picture's ink."""

import numpy as np
from scipy import ndimage

from mnist_app.ink.pictures.paper import FAINTEST

SLOPES = np.linspace(-0.15, 0.15, 121)  # up to about 8 degrees
SAMPLES = 48  # places along a line where we look for it


def without_ruling(strength: np.ndarray) -> np.ndarray:
    darkest = float(strength.max())
    visible = max(FAINTEST / 2, darkest / 8)
    across, down = _long_lines(strength, visible), _long_lines(strength.T, visible)

    # A tightly cropped digit can have edge-to-edge strokes too. Ruling is fainter than the
    # writing, or else there is a lot of it.
    is_ruled = len(across) >= 3
    erased = np.zeros(strength.shape, dtype=bool)
    for lines, image, marks in ((across, strength, erased), (down, strength.T, erased.T)):
        for rows, level in lines:
            if is_ruled or level < 0.6 * darkest:
                _erase(image, rows, level)
                marks[rows.clip(0, len(marks) - 1), np.arange(len(rows))] = True

    # Crumbs stay where lines cross. If they are all that is left, the page was blank.
    if is_ruled and strength[~ndimage.maximum_filter(erased, 11)].max(initial=0) < FAINTEST:
        return np.zeros_like(strength)
    return strength


def _long_lines(strength: np.ndarray, visible: float) -> list[tuple[np.ndarray, float]]:
    """Straight lines that cross most of the picture: each one's row in every column, and level."""
    height, width = strength.shape
    thick = ndimage.maximum_filter1d(strength, 3, axis=0)
    columns = np.linspace(0, width - 1, SAMPLES).astype(int)
    drift = (SLOPES[:, None] * (columns - width / 2)).round().astype(int)  # (slopes, SAMPLES)
    margin = int(np.abs(drift).max())
    sampled = np.pad(thick[:, columns] > visible, ((margin, margin), (0, 0)))

    # Count, for every slope and starting row, the samples that hit ink (a Hough transform).
    votes = np.zeros((len(SLOPES), height), dtype=np.uint8)
    for sample in range(SAMPLES):
        shifted = np.lib.stride_tricks.sliding_window_view(sampled[:, sample], height)
        votes += shifted[drift[:, sample] + margin]

    lines = []
    best = votes.max(axis=0)
    bands, _ = ndimage.label(best >= 0.8 * SAMPLES)
    for (band,) in ndimage.find_objects(bands):
        if band.stop - band.start <= max(8, height // 16):  # thicker than that is writing
            slopes, rows = (votes[:, band] == best[band].max()).nonzero()
            path = band.start + rows.mean() + SLOPES[slopes].mean() * (np.arange(width) - width / 2)
            path = path.round().astype(int)
            near = (path[columns] + np.arange(-3, 4)[:, None]).clip(0, height - 1)
            lines.append((path, float(np.median(thick[near, columns].max(axis=0)))))
    return lines


def _erase(strength: np.ndarray, rows: np.ndarray, level: float) -> None:
    """Blank a line, but keep ink that is darker than it or that crosses it."""
    height, width = strength.shape
    reach = max(6, height // 25)
    band = (rows + np.arange(-reach, reach + 1)[:, None]).clip(0, height - 1), np.arange(width)
    strip = strength[band]  # (2 * reach + 1, width), with the line along its middle
    profile = np.quantile(strip, 0.7, axis=1)
    runs, _ = ndimage.label(profile >= 0.3 * profile[reach - 2 : reach + 3].max())
    on_line = (runs == runs[reach - 2 + profile[reach - 2 : reach + 3].argmax()]).nonzero()[0]
    top, bottom = max(on_line[0] - 1, 1), min(on_line[-1] + 2, len(strip) - 1)
    above, below = (ndimage.maximum_filter1d(strip[row], bottom - top) for row in (top - 1, bottom))
    line = strip[top:bottom]
    strip[top:bottom] = np.where(line > 1.5 * level, line, np.minimum(above, below))
    strength[band] = strip
