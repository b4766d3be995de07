"""Read the pad's strokes, or a picture."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from anyio import CapacityLimiter, to_thread

from mnist_app.errors import UserError
from mnist_app.ink.pictures.files import open_picture
from mnist_app.reading import answer, doubt
from mnist_app.reading.answer import Reading, Traced
from mnist_app.reading.distortion import Distortion
from mnist_app.runs.classifier import Predictor
from mnist_app.server.draw.images import data_url
from mnist_app.server.draw.lanes import Kind
from mnist_app.server.draw.models import Models
from mnist_app.server.routes import Call

ORDINARY_STROKES = 24  # a drawing with more strokes or more JSON waits in the lane for large ones
ORDINARY_BYTES = 30_000
PICTURES_KEPT = 12  # traced, so that another model or a slider needs no second upload


@dataclass(frozen=True)
class Answers:
    models: Models
    pictures: dict[str, Traced] = field(default_factory=dict)
    # Decoding one can take hundreds of megabytes.
    one_picture: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(1))

    async def strokes(self, call: Call) -> dict[str, Any]:
        lane = lane_for(call.body)
        return await self._read(call, lane, lambda model: answer.read_strokes(call.data, model))

    async def picture(self, call: Call) -> dict[str, Any]:
        def trace(ink: bool) -> tuple[Traced, str]:
            picture = open_picture(call.body)
            # Sent back because browsers cannot show HEIC or TIFF, and boxes refer to this size.
            return answer.trace(picture, ink), data_url(picture)

        ink = await self.models.use(call, "quick", lambda model: model.ink)
        traced, url = await to_thread.run_sync(trace, ink, limiter=self.one_picture)
        key = secrets.token_urlsafe()
        self.pictures[key] = traced
        for old in list(self.pictures)[:-PICTURES_KEPT]:
            del self.pictures[old]
        reading = await self._read(call, "large", lambda model: answer.read_traced(traced, model))
        return reading | {"picture": url, "key": key}

    async def traced(self, call: Call) -> dict[str, Any] | None:
        """Read a picture again, or answer None if it has to be sent again."""
        traced = self.pictures.get(str(call.json.get("key")))
        if traced is None:
            return None
        return await self._read(call, "large", lambda model: answer.read_traced(traced, model))

    async def _read(
        self, call: Call, lane: Kind, read: Callable[[Predictor], Reading]
    ) -> dict[str, Any]:
        distortion = _distortion(call)

        def work(model: Predictor) -> dict[str, Any]:
            with torch.inference_mode():  # a tenth quicker than `no_grad`
                return _for_page(_distorted(read(model), model, distortion))

        return await self.models.use(call, lane, work)


def lane_for(strokes_json: bytes) -> Kind:
    """Judged without parsing, which for a large drawing is itself slow."""
    if len(strokes_json) > ORDINARY_BYTES:
        return "large"
    stroke_ends = b"".join(strokes_json.split()).count(b"]]")
    return "large" if stroke_ends > ORDINARY_STROKES else "quick"


def _distortion(call: Call) -> Distortion | None:
    amounts = {name: text for name in ("shift", "rotate", "noise") if (text := call.detail(name))}
    try:
        return Distortion(**{k: float(text) for k, text in amounts.items()}) if amounts else None
    except ValueError:
        raise UserError("Shift, rotation and noise must be numbers.") from None


def _distorted(reading: Reading, model: Predictor, distortion: Distortion | None) -> Reading:
    """The same ink in the same groups, named again from distorted images."""
    if distortion is None or not reading.digits:
        return reading
    images = distortion.apply(torch.stack([digit.image for digit in reading.digits]))
    probabilities = answer.predict(model, images).tolist()
    text, digits = "\n".join(reading.lines), []
    for digit, image, chances in zip(reading.digits, images, probabilities, strict=True):
        label = model.classes[chances.index(max(chances))]
        text = text[: digit.at] + label + text[digit.at + len(digit.label) :]
        unsure = digit.unsure or bool(doubt.is_unsure(max(chances), model.threshold))
        digits.append(
            replace(digit, image=image, probabilities=chances, label=label, unsure=unsure)
        )
    unsure = reading.unsure or any(digit.unsure for digit in digits)
    return replace(reading, digits=digits, lines=text.split("\n"), unsure=unsure)


def _for_page(reading: Reading) -> dict[str, Any]:
    """The API's answer, plus each digit's image to show and its strokes to keep."""
    fields = reading.as_json()
    for shown, digit in zip(fields["digits"], reading.digits, strict=True):
        shown["pixels"] = (digit.image * 255).round().byte().flatten().tolist()
        shown["strokes"] = digit.strokes
    return fields
