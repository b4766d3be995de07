"""The one rule for when an answer is "not sure"."""

from typing import TypeVar

from torch import Tensor

DOUBT_PER_STROKE = 8.0  # a digit takes a stroke or two; each further one multiplies the doubt
TAP_SIZE = 4  # pad pixels; ink that fits in this is a tap, whatever it looks like enlarged
JUMBLED = 2.0  # past this layout cost, "digits" side by side are more likely parts of a doodle

Confidence = TypeVar("Confidence", float, Tensor)


def is_unsure(confidence: Confidence, threshold: float, strokes: int = 1) -> Confidence:
    """`confidence` is the top probability, of one image or of a batch."""
    doubt = (1 - confidence) * DOUBT_PER_STROKE ** min(max(strokes - 2, 0), 20)
    return doubt > 1 - threshold
