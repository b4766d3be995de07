"""Ink and a model in, an answer out."""

from dataclasses import dataclass, field
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from mnist_app.data.classes import DIGITS
from mnist_app.errors import UserError
from mnist_app.handwriting import symbol
from mnist_app.handwriting.piece import Box, Piece, merge
from mnist_app.ink import pen
from mnist_app.ink.strokes import to_pieces
from mnist_app.reading import doubt
from mnist_app.reading.number import MAX_DIGITS, read_number
from mnist_app.reading.result import Digit, Reading
from mnist_app.runs.classifier import Predictor

__all__ = ["MAX_DIGITS", "Digit", "Reading"]

WHOLE_IMAGE = (0, 0, pen.SIZE, pen.SIZE)


@dataclass(frozen=True)
class Traced:
    """A picture, and the ink that was found in it."""

    picture: Image.Image
    pieces: list[Piece] = field(default_factory=list)


def read_strokes(strokes: object, model: Predictor) -> Reading:
    return _read_pieces([Piece.of(segments) for segments in to_pieces(strokes)], model, drawn=True)


def read_image(
    image: Tensor, model: Predictor, box: Box = WHOLE_IMAGE, ink: Piece | None = None
) -> Reading:
    """Name one (1, 28, 28) image: a test image, or a symbol that the pen has drawn from `ink`."""
    chances = predict(model, image[None])[0].tolist()
    label = model.classes[chances.index(max(chances))]
    is_tap = ink is not None and ink.size < doubt.TAP_SIZE
    unsure = bool(doubt.is_unsure(max(chances), model.threshold)) or is_tap
    digit = Digit(image, chances, label, unsure, box, segments=ink.segments if ink else None)
    return Reading([digit], [label], unsure=unsure)


def read_picture(picture: Image.Image, model: Predictor) -> Reading:
    return read_traced(trace(picture, model.ink), model)


def trace(picture: Image.Image, ink: bool = True) -> Traced:
    """The slow half of reading a picture, which runs none of a learner's code."""
    from mnist_app.handwriting.pictures import (
        tracing,  # SciPy and scikit-image would slow every start-up
    )

    is_traceable = ink and max(picture.size) > symbol.COARSE
    return Traced(picture, tracing.trace(picture) if is_traceable else [])


def read_traced(traced: Traced, model: Predictor) -> Reading:
    from mnist_app.handwriting.pictures import tracing

    picture = traced.picture
    if model.ink and max(picture.size) > symbol.COARSE:
        return _read_pieces(traced.pieces, model, drawn=False)
    image = tracing.as_mnist(picture) if model.ink else symbol.from_photo(picture)
    return Reading() if image is None else read_image(image, model, (0, 0, *picture.size))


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


def _read_pieces(pieces: list[Piece], model: Predictor, drawn: bool) -> Reading:
    """Digits can form a number, which is first split up. Other ink is always one symbol."""
    if not pieces:
        return Reading()
    if model.classes == DIGITS:
        return read_number(pieces, partial(predict, model), model.threshold, drawn)
    ink = merge(pieces)
    image = model.classifier.wiring.framed(pen.from_segments(ink.segments)[None])[0]
    return read_image(image, model, ink.box, ink)
