"""Take straight lines out of a picture's ink: ruled paper, underlines and a form's cells."""

import numpy as np
from scipy import ndimage

from mnist_app.handwriting.pictures.paper import FAINTEST

SLOPES = np.linspace(-0.15, 0.15, 121)  # up to about 8 degrees
SAMPLES = 48  # places along a line where we look for it
PLAIN = 0.2  # of the darkest ink: a fainter line does no harm
RULE = 1.7  # a blot must be this many times as wide as high to hold a rule
DASH = 3  # a blot that is nowhere this many times as high as its line is thick holds no digits

Line = tuple[np.ndarray, float]  # its row in every column, and how dark it is


def without_ruling(strength: np.ndarray) -> np.ndarray:
    """Erase the lines that cross the whole picture."""
    darkest = float(strength.max())
    visible = max(FAINTEST / 2, PLAIN * darkest)
    across, down = _long_lines(strength, visible), _long_lines(strength.T, visible)

    # A tightly cropped digit can have edge-to-edge strokes too, a 1 above all. Ruling is fainter
    # than the writing, or else there is a lot of it, as dark one way as the other.
    is_ruled = len(across) >= 3
    ruling = 1.5 * float(np.median([level for _, level in across])) if is_ruled else 0
    across = [(rows, level) for rows, level in across if is_ruled or level < 0.6 * darkest]
    down = [(rows, level) for rows, level in down if level < max(ruling, 0.45 * darkest)]
    erased = _erase_all(strength, across, down)

    # Crumbs stay where lines cross. If they are all that is left, the page was blank.
    if is_ruled and strength[~ndimage.maximum_filter(erased, 7)].max(initial=0) < FAINTEST:
        return np.zeros_like(strength)
    return strength


def without_rules(blot: np.ndarray) -> np.ndarray:
    """Free the digits of a wide blot from the line that they stand on, or from their cells."""
    height, width = blot.shape
    spans = height - blot.argmax(axis=0) - blot[::-1].argmax(axis=0)  # of each column's ink
    is_dash = spans.max() < DASH * np.median(blot.sum(axis=0))
    if width < RULE * height or is_dash or height < 12:
        return blot
    ink = np.pad(blot, 3).astype(np.float32)
    across = _long_lines(ink, 0.5, thickest=height // 5)
    down = _long_lines(ink.T, 0.5, share=0.97 * height / len(ink)) if len(across) > 1 else []
    erased = _erase_all(ink, across, down)
    return ndimage.binary_propagation((ink > 0.5) & ~erased, mask=ink > 0.5)[3:-3, 3:-3]


def _long_lines(
    strength: np.ndarray, visible: float, share: float = 0.8, thickest: int = 0
) -> list[Line]:
    """Straight lines that cross most of the picture."""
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
    bands, _ = ndimage.label(best >= share * SAMPLES)
    for (band,) in ndimage.find_objects(bands):
        if band.stop - band.start <= max(8, height // 10, thickest):  # thicker than that is writing
            slopes, rows = (votes[:, band] == best[band].max()).nonzero()
            path = band.start + rows.mean() + SLOPES[slopes].mean() * (np.arange(width) - width / 2)
            path = path.round().astype(int)
            near = (path[columns] + np.arange(-3, 4)[:, None]).clip(0, height - 1)
            lines.append((path, float(np.median(thick[near, columns].max(axis=0)))))
    return lines


def _erase_all(strength: np.ndarray, across: list[Line], down: list[Line]) -> np.ndarray:
    """Blank the lines in place, and return a mask of where they were."""
    erased = np.zeros(strength.shape, dtype=bool)
    for lines, image, mask in ((across, strength, erased), (down, strength.T, erased.T)):
        for rows, level in lines:
            mask[_erase(image, rows, level), np.arange(len(rows))] = True
    return erased


def _erase(strength: np.ndarray, rows: np.ndarray, level: float) -> np.ndarray:
    """Keep ink that crosses the line, or makes it darker or thicker. Return the line's rows."""
    height, width = strength.shape
    reach = max(6, height // 12)
    band = (rows + np.arange(-reach, reach + 1)[:, None]).clip(0, height - 1)
    strip = strength[band, np.arange(width)]  # the line runs along its middle
    profile = np.median(strip, axis=1)
    peak = reach - 2 + profile[reach - 2 : reach + 3].argmax()
    runs, _ = ndimage.label(profile >= profile[peak] / 2)
    on_line = (runs == runs[peak]).nonzero()[0]
    top, bottom = max(on_line[0] - 1, 1), min(on_line[-1] + 2, len(strip) - 1)
    line, beside = strip[top:bottom], np.maximum(strip[top - 1], strip[bottom])
    is_thicker = line.sum(axis=0) > 1.4 * np.median(line.sum(axis=0))
    is_ink = is_thicker | (line > 1.5 * level)
    strength[band[top:bottom], np.arange(width)] = np.where(is_ink, line, np.minimum(line, beside))
    return band[top:bottom]
