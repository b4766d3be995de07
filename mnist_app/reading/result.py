"""What was read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from mnist_app.handwriting.piece import Box
from mnist_app.ink.strokes import Strokes, from_segments


@dataclass(frozen=True)
class Digit:
    """One symbol of the model's own classes."""

    image: Tensor  # (1, 28, 28), as the model got it
    probabilities: list[float]
    label: str
    unsure: bool
    box: Box
    segments: np.ndarray | None = None  # None if it was read from pixels
    line: int = 0
    at: int = 0  # where its label starts in the answer's text

    @property
    def guess(self) -> int:
        return self.probabilities.index(max(self.probabilities))

    @property
    def strokes(self) -> Strokes:
        return [] if self.segments is None else from_segments(self.segments)


@dataclass(frozen=True)
class Reading:
    digits: list[Digit] = field(default_factory=list)  # in reading order
    lines: list[str] = field(default_factory=list)  # with their marks and spaces
    unread: list[Box] = field(default_factory=list)  # ink that is neither a digit nor a mark
    unsure: bool = False

    @property
    def text(self) -> str | None:
        """The best guess, with a space between lines of writing, or None without ink."""
        return " ".join(self.lines) or None

    def as_json(self) -> dict[str, Any]:
        digits = [
            {
                "digit": digit.guess,
                "label": digit.label,
                "probabilities": digit.probabilities,
                "unsure": digit.unsure,
                "box": [round(edge, 1) for edge in digit.box],
                "line": digit.line,
                "at": digit.at,
            }
            for digit in self.digits
        ]
        return {
            "text": self.text,
            "unsure": self.unsure,
            "digits": digits,
            "lines": self.lines,
            "unread": [[round(edge, 1) for edge in box] for box in self.unread],
        }
