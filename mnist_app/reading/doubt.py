"""The one rule for when an answer is "not sure"."""

from typing import overload

from torch import Tensor

DOUBT_PER_STROKE = 8.0  # a digit takes a stroke or two; each further one multiplies the doubt
DOUBT_IN_NUMBER = 4.0  # one wrong digit spoils a number, so each of them must be surer
TAP_SIZE = 4  # pad pixels; ink that fits in this is a tap, whatever it looks like enlarged
JUMBLED = 2.0  # past this layout cost, "digits" side by side are more likely parts of a doodle
NO_DIGIT = 0.15  # among digits, ink that gets less confidence than this is left unread


@overload
def is_unsure(confidence: Tensor, threshold: float) -> Tensor: ...
@overload
def is_unsure(confidence: float, threshold: float, factor: float = 1) -> bool: ...
def is_unsure(confidence: Tensor | float, threshold: float, factor: float = 1) -> Tensor | bool:
    """`confidence` is the top probability, of one image or of each in a batch."""
    return (1 - confidence) * factor > 1 - threshold


def factor(strokes: int, in_number: bool) -> float:
    """How much more doubt is due than the model has, for what the image does not show."""
    return DOUBT_PER_STROKE ** min(max(strokes - 2, 0), 20) * (DOUBT_IN_NUMBER if in_number else 1)
