"""Look at each request before Gradio does."""

import ipaddress
import json
import re
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mnist_app.ink.pictures.files import MOST_BYTES

MOST_JSON_BYTES = 1_000_000
PICTURES_AT_ONCE = 4
# Gradio's routes that store, serve or fetch files, or keep records. The app needs none of them.
UNUSED = re.compile(
    r"/gradio_api/(upload|file|proxy|stream|component_server|deep_link|process_recording|run-history)"
)
FOREIGN = (
    "This app only answers its own page on this computer. "
    "To serve it under another name or behind a proxy, start it with --public."
)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, public: bool):
        self.app, self.public = app, public
        self.pictures = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        is_picture = scope["path"].endswith("/mnist/picture")
        refusal = self._refusal(scope, headers, is_picture)
        if refusal:
            return await refusal(scope, receive, send)
        if scope["method"] in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        if not is_picture:
            return await self._pass_on_plain_json(scope, receive, send)
        self.pictures += 1
        try:
            await self.app(scope, receive, send)
        finally:
            self.pictures -= 1

    def _refusal(self, scope: Scope, headers: Headers, is_picture: bool) -> ASGIApp | None:
        if not self.public and _is_foreign(headers):
            return PlainTextResponse(FOREIGN, 403)
        if UNUSED.search(scope["path"]):
            return PlainTextResponse("Not found.", 404)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        limit = MOST_BYTES if is_picture else MOST_JSON_BYTES
        if int(headers.get("content-length", 0)) > limit:
            what = "picture" if is_picture else "drawing or request"
            return PlainTextResponse(f"The {what} is larger than {limit // 10**6} MB.", 413)
        if is_picture and self.pictures >= PICTURES_AT_ONCE:
            return PlainTextResponse("The server is busy with other pictures. Try again.", 429)
        return None

    async def _pass_on_plain_json(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Gradio takes any object with a "path" for a file, and would fetch it from its URL."""
        messages: list[Message] = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        try:
            json.loads(b"".join(m.get("body", b"") for m in messages) or "0", object_hook=_no_file)
        except (ValueError, RecursionError):
            refusal = PlainTextResponse(
                "A request must be JSON, and cannot name a file or URL.", 400
            )
            return await refusal(scope, receive, send)

        async def replay() -> Message:
            return messages.pop(0) if messages else await receive()

        await self.app(scope, replay, send)


def _is_foreign(headers: Headers) -> bool:
    """Another site's page sends its own Origin or, by pointing its name here, its own Host."""
    host = headers.get("host", "")
    try:
        is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return True
    return not is_local or headers.get("origin", f"http://{host}") != f"http://{host}"


def _no_file(value: dict[str, Any]) -> dict[str, Any]:
    if "path" in value:
        raise ValueError
    return value
