"""Read the pad's strokes, or a picture."""

import secrets
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mnist_app.errors import UserError
from mnist_app.handwriting.pictures.opening import open_picture
from mnist_app.hosting.workers import Lane
from mnist_app.reading import answer
from mnist_app.reading.answer import Traced
from mnist_app.reading.distortion import Distortion
from mnist_app.reading.for_pad import for_pad
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw.images import data_url
from mnist_app.ui.draw.models import Models
from mnist_app.ui.routes import Call

ORDINARY_STROKES = 24  # a drawing with more strokes or more JSON waits in the lane for large ones
ORDINARY_BYTES = 30_000
PICTURES_KEPT = 12  # traced, so that another model or a slider needs no second upload


@dataclass(frozen=True)
class Answers:
    models: Models
    pictures: dict[str, Traced] = field(default_factory=dict)

    async def strokes(self, call: Call) -> dict[str, Any]:
        work = partial(for_pad, partial(answer.read_strokes, call.data), _distortion(call))
        return await self.models.use(call, call.detail("run"), lane_for(call.body), work)

    async def picture(self, call: Call) -> dict[str, Any]:
        traced, url = await self.models.use(
            call, call.detail("run"), "large", partial(_trace, bytes(call.body))
        )
        key = secrets.token_urlsafe()
        self.pictures[key] = traced
        for old in list(self.pictures)[:-PICTURES_KEPT]:
            del self.pictures[old]
        reading = await self._read_traced(call, traced)
        return reading | {"picture": url, "key": key}

    async def traced(self, call: Call) -> dict[str, Any] | None:
        """Read a picture again, or answer None if it has to be sent again."""
        traced = self.pictures.get(str(call.json.get("key")))
        if traced is None:
            return None
        return await self._read_traced(call, traced)

    async def _read_traced(self, call: Call, traced: Traced) -> dict[str, Any]:
        work = partial(for_pad, partial(answer.read_traced, traced), _distortion(call))
        return await self.models.use(call, call.detail("run"), "large", work)


def _trace(data: bytes, model: Predictor) -> tuple[Traced, str]:
    picture = open_picture(data)
    # Sent back because browsers cannot show HEIC or TIFF, and boxes refer to this size.
    return answer.trace(picture, model.ink), data_url(picture)


def lane_for(strokes_json: bytes) -> Lane:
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
