"""Ink and a model in, an answer out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from mnist_app.data.classes import DIGITS
from mnist_app.errors import UserError
from mnist_app.ink import grouping, layout, symbol
from mnist_app.ink.layout import Piece
from mnist_app.ink.strokes import Strokes, from_segments, to_pieces
from mnist_app.reading import doubt
from mnist_app.runs.classifier import Predictor

MOST_DIGITS = 100
MODEL_WEIGHT = 6.0  # how much the model's doubt counts against the layout when grouping

Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Digit:
    """One symbol of the model's own classes."""

    image: Tensor  # (1, 28, 28), as the model got it
    probabilities: list[float]
    label: str
    unsure: bool
    box: Box
    line: int = 0
    at: int = 0  # where its label starts in the answer's text
    segments: np.ndarray | None = None  # None if it was read from pixels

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


@dataclass(frozen=True)
class Traced:
    """A picture, and the ink that was found in it."""

    picture: Image.Image
    pieces: list[Piece] = field(default_factory=list)


def read_strokes(strokes: object, model: Predictor) -> Reading:
    return _read_pieces([Piece.of(segments) for segments in to_pieces(strokes)], model, drawn=True)


def read_picture(picture: Image.Image, model: Predictor) -> Reading:
    return read_traced(trace(picture, model.ink), model)


def trace(picture: Image.Image, ink: bool = True) -> Traced:
    """The slow half of reading a picture, which runs none of a learner's code."""
    from mnist_app.ink.pictures import tracing  # SciPy and scikit-image would slow every start-up

    is_traceable = ink and max(picture.size) > symbol.COARSE
    return Traced(picture, tracing.trace(picture) if is_traceable else [])


def read_traced(traced: Traced, model: Predictor) -> Reading:
    from mnist_app.ink.pictures import tracing

    picture = traced.picture
    if model.ink and max(picture.size) > symbol.COARSE:
        return _read_pieces(traced.pieces, model, drawn=False)
    image = tracing.as_mnist(picture) if model.ink else symbol.from_photo(picture)
    return Reading() if image is None else _read_symbol(image, model, (0, 0, *picture.size))


def predict(model: Predictor, images: Tensor) -> Tensor:
    """(N, classes) probabilities for any number of (N, 1, 28, 28) images."""
    try:
        with torch.no_grad():
            probabilities = torch.cat([model(batch) for batch in images.split(250)])
    except UserError:
        raise
    except (Exception, SystemExit) as error:  # a learner's code can raise anything
        reason = ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])
        raise UserError(f"The module failed on this input, with {reason[:200]}") from error
    if probabilities.shape != (len(images), len(model.classes)):
        raise UserError(
            f"The module gave scores of shape {tuple(probabilities.shape)} for {len(images)} "
            f"images of {len(model.classes)} classes."
        )
    if not probabilities.isfinite().all():
        raise UserError("The module gave NaN for this input. Look for a division or a log of 0.")
    return probabilities


def _read_symbol(image: Tensor, model: Predictor, box: Box, ink: Piece | None = None) -> Reading:
    chances = predict(model, image[None])[0].tolist()
    label = model.classes[chances.index(max(chances))]
    is_tap = ink is not None and ink.size < doubt.TAP_SIZE
    unsure = bool(doubt.is_unsure(max(chances), model.threshold)) or is_tap
    digit = Digit(image, chances, label, unsure, box, segments=ink.segments if ink else None)
    return Reading([digit], [label], unsure=unsure)


def _read_pieces(pieces: list[Piece], model: Predictor, drawn: bool) -> Reading:
    if not pieces:
        return Reading()
    if model.classes != DIGITS:
        ink = layout.merge(pieces)
        box = (ink.left, ink.top, ink.right, ink.bottom)
        return _read_symbol(symbol.from_segments(ink.segments), model, box, ink)
    digits: list[Digit] = []
    texts: list[str] = []
    # The pad has room for one line, so what is stacked there is more often one digit.
    lines = layout.lines(pieces, reach=0.7 if drawn else 0.4)
    too_many = UserError(f"There are more than {MOST_DIGITS} digits. Try fewer at a time.")
    if sum(map(len, lines)) > 3 * MOST_DIGITS:  # refuse before any of them is drawn
        raise too_many

    for number, line in enumerate(lines):
        groups = grouping.propose(line)
        images = torch.stack([symbol.from_segments(group.ink.segments) for group in groups])
        probabilities = predict(model, images)
        # The square root makes small doubts count: 97% is much worse than 99.9%.
        costs = MODEL_WEIGHT * (1 - probabilities.amax(dim=1)).sqrt()
        chosen = grouping.cheapest(groups, costs.tolist())
        texts.append("")
        for index in chosen:
            ink, chances = groups[index].ink, probabilities[index].tolist()
            strokes = len(from_segments(ink.segments)) if drawn else 1
            unsure = bool(doubt.is_unsure(max(chances), model.threshold, strokes))
            if drawn:
                unsure |= ink.size < doubt.TAP_SIZE
                unsure |= len(chosen) > 1 and bool(groups[index].cost > doubt.JUMBLED)
            box = (ink.left, ink.top, ink.right, ink.bottom)
            label, at = DIGITS[chances.index(max(chances))], len(" ".join(texts))
            digit = Digit(images[index], chances, label, unsure, box, number, at, ink.segments)
            digits.append(digit)
            texts[-1] += label
    if len(digits) > MOST_DIGITS:
        raise too_many
    return Reading(digits, texts, unsure=any(digit.unsure for digit in digits))
