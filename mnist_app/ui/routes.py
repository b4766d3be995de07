"""Plain HTTP routes for the page's scripts. They need no queue, session or open connection."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from pydantic_core import from_json, to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from mnist_app.datafiles.collections import Collections
from mnist_app.errors import UserError
from mnist_app.hosting.access import Access
from mnist_app.hosting.site import Site
from mnist_app.runs.shelf import Shelf

PREFIX = "/gradio_api/mnist"  # server-side rendering passes only Gradio's own paths on to Python


@dataclass(frozen=True)
class PageRequest:
    """One request from the page."""

    site: Site
    body: bytes
    headers: Mapping[str, str]

    @property
    def token(self) -> str | None:
        return self.headers.get("x-token")

    @cached_property
    def access(self) -> Access:
        return self.site.access(self.token, self.headers.get("x-key", ""))

    @property
    def shelf(self) -> Shelf:
        return self.access.shelf

    @property
    def collections(self) -> Collections:
        return self.access.collections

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


def post(site: Site, name: str, handler: Callable[[PageRequest], Any]) -> Route:
    """A plain handler gets a thread, and an `async` one runs on the server's loop."""
    is_async = inspect.iscoroutinefunction(handler)

    async def endpoint(request: Request) -> Response:
        call = PageRequest(site, await request.body(), request.headers)
        try:
            reply = await (handler(call) if is_async else run_in_threadpool(handler, call))
        except UserError as error:
            return PlainTextResponse(site.wording(error).encode(errors="replace"), 400)
        return Response(to_json(reply, inf_nan_mode="null"), media_type="application/json")

    return Route(f"{PREFIX}/{name}", endpoint, methods=["POST"])


def download(site: Site) -> Route:
    def endpoint(request: Request) -> Response:
        path = site.downloads.find(request.path_params["key"])
        if path is None:
            return PlainTextResponse("This link has expired. Export the run again.", 404)
        return FileResponse(path, filename=path.name)

    return Route(PREFIX + "/download/{key}", endpoint)
