"""Ink and a model in, an answer out."""

from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.ink import grouping, layout, pen
from mnist_app.ink.layout import Piece
from mnist_app.ink.strokes import TAP_SIZE, to_pieces
from mnist_app.runs.classifier import Predictor

MOST_DIGITS = 100
MODEL_WEIGHT = 6.0  # how much the model's doubt counts against the layout when grouping
DOUBT_PER_STROKE = 8.0  # a digit takes a stroke or two; each further one multiplies the doubt
JUMBLED = 2.0  # past this layout cost, "digits" side by side are more likely parts of a doodle


@dataclass(frozen=True)
class Digit:
    image: Tensor  # (1, 28, 28), as the model got it
    probabilities: list[float]
    unsure: bool
    box: tuple[float, float, float, float]  # left, top, right, bottom
    line: int

    @property
    def guess(self) -> int:
        return self.probabilities.index(max(self.probabilities))


@dataclass(frozen=True)
class Reading:
    digits: list[Digit]  # in reading order

    @property
    def text(self) -> str | None:
        """The best guess, with a space between lines of writing, or None without ink."""
        lines: dict[int, str] = {}
        for digit in self.digits:
            lines[digit.line] = lines.get(digit.line, "") + str(digit.guess)
        return " ".join(lines.values()) or None

    @property
    def unsure(self) -> bool:
        return any(digit.unsure for digit in self.digits)

    def as_json(self) -> dict[str, Any]:
        digits = [
            {
                "digit": digit.guess,
                "probabilities": digit.probabilities,
                "unsure": digit.unsure,
                "box": [round(edge, 1) for edge in digit.box],
                "line": digit.line,
            }
            for digit in self.digits
        ]
        return {"text": self.text, "unsure": self.unsure, "digits": digits}


def read_strokes(strokes: object, model: Predictor) -> Reading:
    return _read_pieces([Piece.of(segments) for segments in to_pieces(strokes)], model, drawn=True)


def read_picture(picture: Image.Image, model: Predictor) -> Reading:
    from mnist_app.ink.pictures import tracing  # SciPy and scikit-image would slow every start-up

    if max(picture.size) > pen.SIZE + 4:
        return _read_pieces(tracing.trace(picture), model, drawn=False)
    image = tracing.as_mnist(picture)
    if image is None:
        return Reading([])
    chances = predict(model, image[None])[0].tolist()
    return Reading(
        [Digit(image, chances, max(chances) < model.threshold, (0, 0, *picture.size), 0)]
    )


@torch.no_grad()
def predict(model: Predictor, images: Tensor) -> Tensor:
    """(N, 10) probabilities for any number of (N, 1, 28, 28) images."""
    return torch.cat([model(batch) for batch in images.split(250)])


def is_unsure(confidence: Tensor, threshold: float, segments: Tensor) -> Tensor:
    """Whether a drawn digit is doubtful. In tensors, so that the static page can use it too."""
    size = (segments.amax(dim=(0, 1)) - segments.amin(dim=(0, 1))).amax(dim=0)
    lifts = ((segments[:, 0] - segments.roll(1, dims=0)[:, 1]).abs().sum(dim=1) > 0).sum(dim=0)
    doubt = (1 - confidence) * DOUBT_PER_STROKE ** (lifts - 2).clamp(0, 20).float()
    return (doubt > 1 - threshold) | (size < TAP_SIZE)


def _read_pieces(pieces: list[Piece], model: Predictor, drawn: bool) -> Reading:
    digits: list[Digit] = []
    # The pad has room for one line, so what is stacked there is more often one digit.
    lines = layout.lines(pieces, reach=0.7 if drawn else 0.4) if pieces else []
    too_many = UserError(f"There are more than {MOST_DIGITS} digits. Try fewer at a time.")
    if sum(map(len, lines)) > 3 * MOST_DIGITS:  # refuse before any of them is drawn
        raise too_many

    for number, line in enumerate(lines):
        groups = grouping.propose(line)
        images = torch.cat([pen.draw(torch.from_numpy(g.ink.segments)[None]) for g in groups])
        probabilities = predict(model, images)
        # The square root makes small doubts count: 97% is much worse than 99.9%.
        doubt = MODEL_WEIGHT * (1 - probabilities.amax(dim=1)).sqrt()
        chosen = grouping.cheapest(groups, doubt.tolist())
        for index in chosen:
            ink, chances = groups[index].ink, probabilities[index].tolist()
            unsure = max(chances) < model.threshold
            if drawn:
                segments = torch.from_numpy(ink.segments)
                unsure = bool(is_unsure(probabilities[index].max(), model.threshold, segments))
                unsure |= len(chosen) > 1 and bool(groups[index].cost > JUMBLED)
            box = (ink.left, ink.top, ink.right, ink.bottom)
            digits.append(Digit(images[index], chances, unsure, box, number))
    if len(digits) > MOST_DIGITS:
        raise too_many
    return Reading(digits)
