"""Read the pad's strokes, a picture, or one of a data set's images."""

import secrets
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mnist_app.data.examples import to_bytes
from mnist_app.errors import UserError
from mnist_app.handwriting.pictures.opening import open_picture
from mnist_app.hosting.workers import Lane
from mnist_app.reading import answer
from mnist_app.reading.answer import Traced
from mnist_app.reading.distortion import Distortion
from mnist_app.reading.for_pad import for_pad
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw import images
from mnist_app.ui.draw.models import Models
from mnist_app.ui.routes import PageRequest

ORDINARY_STROKES = 24  # a drawing with more strokes or more JSON waits in the lane for large ones
ORDINARY_BYTES = 30_000
PICTURES_KEPT = 12  # traced, so that another model or a slider needs no second upload


@dataclass(frozen=True)
class Answers:
    models: Models
    pictures: dict[str, Traced] = field(default_factory=dict)

    async def strokes(self, request: PageRequest) -> dict[str, Any]:
        work = partial(for_pad, partial(answer.read_strokes, request.data), _distortion(request))
        return await self.models.use(request, request.detail("run"), lane_for(request.body), work)

    async def image(self, request: PageRequest) -> dict[str, Any]:
        """It is read as it is, so a test image gets the answer that it was scored by."""
        image = images.from_page(request.json.get("pixels"))
        work = partial(for_pad, partial(answer.read_image, image), _distortion(request))
        reading = await self.models.use(request, request.detail("run"), "quick", work)
        return reading | {"picture": images.grey(to_bytes(image))}

    async def picture(self, request: PageRequest) -> dict[str, Any]:
        traced, url = await self.models.use(
            request, request.detail("run"), "large", partial(_trace, bytes(request.body))
        )
        key = secrets.token_urlsafe()
        self.pictures[key] = traced
        for old in list(self.pictures)[:-PICTURES_KEPT]:
            del self.pictures[old]
        reading = await self._read_traced(request, traced)
        return reading | {"picture": url, "key": key}

    async def traced(self, request: PageRequest) -> dict[str, Any] | None:
        """Read a picture again, or answer None if it has to be sent again."""
        traced = self.pictures.get(str(request.json.get("key")))
        if traced is None:
            return None
        return await self._read_traced(request, traced)

    async def _read_traced(self, request: PageRequest, traced: Traced) -> dict[str, Any]:
        work = partial(for_pad, partial(answer.read_traced, traced), _distortion(request))
        return await self.models.use(request, request.detail("run"), "large", work)


def _trace(data: bytes, model: Predictor) -> tuple[Traced, str]:
    picture = open_picture(data)
    # Sent back because browsers cannot show HEIC or TIFF, and boxes refer to this size.
    return answer.trace(picture, model.ink), images.data_url(picture)


def lane_for(strokes_json: bytes) -> Lane:
    """Judged without parsing, which for a large drawing is itself slow."""
    if len(strokes_json) > ORDINARY_BYTES:
        return "large"
    stroke_ends = b"".join(strokes_json.split()).count(b"]]")
    return "large" if stroke_ends > ORDINARY_STROKES else "quick"


def _distortion(request: PageRequest) -> Distortion | None:
    amounts = {
        name: text for name in ("shift", "rotate", "noise") if (text := request.detail(name))
    }
    try:
        return Distortion(**{k: float(text) for k, text in amounts.items()}) if amounts else None
    except ValueError:
        raise UserError("Shift, rotation and noise must be numbers.") from None
