"""Separate ink from paper, whatever their colours and however the page is lit."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import convex_hull_image

FAINTEST = 0.06  # ink must differ from the paper by this share of the paper's brightness


def dark_on_light(picture: Image.Image) -> np.ndarray:
    """Grey values in 0..1, inverted if the ink is lighter than the paper."""
    channels = [np.asarray(band, dtype=np.float32) / 255 for band in picture.split()]
    grey = (channels[0] + channels[1] + channels[2]) / 3
    leans = [_lean(channel) for channel in channels]
    best = int(np.argmax(np.abs(leans)))
    lean = _lean(grey)
    if lean > 0 and _shows_a_sheet(grey):
        return grey
    if abs(lean) < abs(leans[best]) / 6:  # coloured ink, such as yellow, can vanish in grey
        grey, lean = channels[best], leans[best]
    return grey if lean <= 0 else 1 - grey


def _shows_a_sheet(grey: np.ndarray) -> bool:
    """A sheet on a dark desk stands out as light ink would, but it is solid and has marks in it."""
    step = max(1, min(grey.shape) // 200)
    rough = ndimage.minimum_filter(grey, step)[::step, ::step]  # the minimum keeps thin strokes
    patches, count = ndimage.label(rough > threshold_otsu(rough))
    if not count:
        return False
    patch = patches == 1 + np.bincount(patches.ravel())[1:].argmax()
    marks = ndimage.binary_fill_holes(patch).sum() - patch.sum()
    is_large = patch.mean() > 0.1 and marks > 0.002 * patch.sum()
    return bool(is_large and patch.sum() > 0.85 * convex_hull_image(patch).sum())


def _lean(values: np.ndarray) -> float:
    """Negative if dark marks stand out from their surroundings, positive if light ones do.

    Ink is the minority that strays far from the local median. Cubing keeps the sign.
    """
    whole = Image.fromarray(values)
    size = min(whole.width, 300), min(whole.height, 300)
    coarse = np.asarray(whole.resize((24, 24), Image.Resampling.NEAREST))
    around = Image.fromarray(ndimage.median_filter(coarse, size=17, mode="reflect"))
    stray = np.asarray(whole.resize(size, Image.Resampling.NEAREST)) - np.asarray(
        around.resize(size)
    )
    # The edges count for little: a table under the page shows there.
    weight = np.outer(np.hanning(size[1] + 2)[1:-1], np.hanning(size[0] + 2)[1:-1])
    return float(np.mean(weight * stray * stray * stray))


def ink_strength(grey: np.ndarray, blur: float) -> tuple[np.ndarray, float]:
    """How much darker than the paper each pixel is, from 0 to 1, and the paper's own grain."""
    # The paper is what remains when everything narrower than a marker's stroke is closed
    # over. Shadows are wider than that, so they stay part of the paper.
    window = max(min(grey.shape) // 4, max(grey.shape) // 12, 9)
    smooth = ndimage.gaussian_filter(grey, max(blur, min(grey.shape) / 1000))

    def darkness(margin: int) -> np.ndarray:
        closed = ndimage.grey_closing(np.pad(smooth, margin, mode="edge"), size=window)
        paper = closed[margin : margin + grey.shape[0], margin : margin + grey.shape[1]]
        return (paper - smooth) / np.maximum(paper, 0.25)

    # A dark strip along the frame is the table under the page, and a margin makes it too wide
    # to be ink. But if it joins other ink, it is a stroke of a tightly cropped digit.
    inner, with_strips = darkness(window // 2), darkness(0)
    clear = max(inner.max() / 2, FAINTEST)
    joined = ndimage.binary_propagation(inner > clear, mask=with_strips > clear)
    strength = np.where(joined, with_strips, inner)
    low, middle = np.quantile(strength[::2, ::2], [0.1, 0.4])
    return (strength - middle).clip(0, 1), float(middle - low)
