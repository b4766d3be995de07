"""What the Draw tab's script calls, and the downloads.

These are plain HTTP routes: a drawing needs no queue or session, and is answered sooner without.
"""

import inspect
import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import torch
from pydantic_core import from_json, to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from mnist_app.data.collections import Collections
from mnist_app.errors import UserError
from mnist_app.ink.pictures.files import open_picture
from mnist_app.reading import answer
from mnist_app.reading.inside import look_inside
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from mnist_app.server import draw_views, markup
from mnist_app.server.site import Site
from mnist_app.server.visitors import collections_of

PREFIX = "/gradio_api/mnist"  # server-side rendering passes only Gradio's own paths on to Python
MOST_COMPARED = 8
ONE_PICTURE = threading.Lock()  # decoding one can take hundreds of megabytes


@dataclass(frozen=True)
class Call:
    """One request from the page."""

    site: Site
    body: bytes
    headers: Mapping[str, str]

    @property
    def token(self) -> str | None:
        return self.headers.get("x-token")

    @cached_property
    def shelf(self) -> Shelf:
        return self.site.shelf(self.token)

    @property
    def collections(self) -> Collections:
        return collections_of(self.shelf, self.site.public)

    @cached_property
    def data(self) -> Any:
        try:
            return from_json(self.body or b"{}")
        except ValueError:
            raise UserError("A request must be JSON.") from None

    @property
    def json(self) -> dict[str, Any]:
        if not isinstance(self.data, dict):
            raise UserError("A request must be a JSON object.")
        return self.data

    def detail(self, name: str) -> str:
        """One of the `details` that `mnistApp.post` sends beside the body."""
        return unquote(self.headers.get(f"x-{name}", ""))


def post(site: Site, name: str, handler: Callable[[Call], Any]) -> Route:
    """A plain handler gets a thread, and an `async` one runs on the server's loop."""
    is_async = inspect.iscoroutinefunction(handler)

    async def endpoint(request: Request) -> Response:
        call = Call(site, await request.body(), request.headers)
        try:
            reply = await (handler(call) if is_async else run_in_threadpool(handler, call))
        except UserError as error:
            return PlainTextResponse(site.wording(error).encode(errors="replace"), 400)
        return Response(to_json(reply, inf_nan_mode="null"), media_type="application/json")

    return Route(f"{PREFIX}/{name}", endpoint, methods=["POST"])


def make_routes(site: Site) -> list[Route]:
    def route(handler: Callable[[bytes, Shelf, Path], object]) -> Route:
        def answer(body: bytes, request: Request) -> Response:
            shelf = site.shelf(request.headers.get("x-token"))
            try:
                run = shelf.find(unquote(request.headers.get("x-run") or site.first_run))
                return JSONResponse(handler(body, shelf, run))
            except UserError as error:
                return PlainTextResponse(site.wording(error), 400)

        async def endpoint(request: Request) -> Response:
            return await run_in_threadpool(answer, await request.body(), request)

        return Route(f"{PREFIX}/{handler.__name__}", endpoint, methods=["POST"])

    def download(request: Request) -> Response:
        path = site.downloads.find(request.path_params["key"])
        if path is None:
            return PlainTextResponse("This link has expired. Export the run again.", 404)
        return FileResponse(path, filename=path.name)

    return [
        *map(route, (strokes, picture, compare, inside)),
        Route(PREFIX + "/download/{key}", download),
    ]


def strokes(body: bytes, shelf: Shelf, run: Path) -> dict[str, Any]:
    return _with_pixels(answer.read_strokes(json.loads(body or "null"), store.load(run)))


def picture(body: bytes, shelf: Shelf, run: Path) -> dict[str, Any]:
    with ONE_PICTURE:
        image = open_picture(body)
        result = answer.read_picture(image, store.load(run))
    # Sent back because browsers cannot show HEIC or TIFF, and the boxes refer to this size.
    return {**_with_pixels(result), "picture": markup.data_url(image, "JPEG")}


def compare(body: bytes, shelf: Shelf, run: Path) -> str:
    images, names = _images(body), json.loads(body).get("runs")
    if not isinstance(names, list) or len(names) > MOST_COMPARED:
        raise UserError(f"Choose up to {MOST_COMPARED} models.")
    models = {str(name): store.load(shelf.find(name)) for name in names}
    return draw_views.comparison(
        {name: (answer.predict(model, images), model.threshold) for name, model in models.items()}
    )


def inside(body: bytes, shelf: Shelf, run: Path) -> str:
    image = _images(body)[0]
    return draw_views.inside(look_inside(store.load(run), image), image)


def _with_pixels(result: answer.Reading) -> dict[str, Any]:
    answer = result.as_json()
    for fields, digit in zip(answer["digits"], result.digits, strict=True):
        fields["pixels"] = (digit.image * 255).round().byte().flatten().tolist()
    return answer


def _images(body: bytes) -> torch.Tensor:
    """The 28×28 images that the page got with its last answer."""
    try:
        pixels = torch.tensor(json.loads(body)["images"], dtype=torch.uint8)
        if 0 < len(pixels) <= answer.MOST_DIGITS:
            return pixels.reshape(len(pixels), 1, 28, 28) / 255
    except (ValueError, TypeError, KeyError, RuntimeError, OverflowError):
        pass
    raise UserError(f"Send 1 to {answer.MOST_DIGITS} images of 784 bytes each.")
