"""Look at each request before Gradio does."""

import asyncio
import ipaddress
import json
import re
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mnist_app.handwriting.pictures.opening import MAX_BYTES
from mnist_app.hosting.jupyterhub import Gate

MAX_JSON_BYTES = 1_000_000
# Of all uploads together. Only what has arrived counts, so a stalled one takes nobody's place.
MAX_HELD_BYTES = 600_000_000
STALLED_SECONDS = 20
SLOWEST_BYTES_A_SECOND = 20_000
OURS = re.compile(r"/gradio_api/mnist/[\w/-]+$")
UPLOAD = re.compile(r"/gradio_api/mnist/(picture|collect|collection-upload)$")
STARTUP = "/gradio_api/startup-events"  # Gradio calls this itself, and it tells nothing
# The routes of Gradio's that are open. The others store, serve or fetch files, or keep records,
# and whatever a later release adds is closed too.
GRADIOS = re.compile(
    r"""
      / | /config/? | /theme\.css | /(assets|static|svelte)/.+  # the page
    | /favicon\.ico | /manifest\.json | /pwa_icon(/\d+)? | /robots\.txt
    | /gradio_api/(startup-events | app_id | run/\w+/?)  # its events
    | /gradio_api/(info/? | openapi\.json | api/\w+/? | call/[\w/]+)  # the API, for curl ...
    | /gradio_api/(queue/join | queue/data | heartbeat/[\w-]+ | cancel | reset/?)  # and its client
    """,
    re.VERBOSE,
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
    def __init__(self, app: ASGIApp, public: bool, gate: Gate | None = None):
        self.app, self.public, self.gate = app, public, gate
        self.held = 0  # bytes of the requests that are arriving or being answered

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        # Matched whole: Gradio has routes that take any ending.
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        body = bytearray()
        try:
            if self.gate and path != STARTUP:
                self.gate.check(HTTPConnection(scope))
                send = _with_cookie(send, self.gate.cookie)
            elif not self.public and _is_foreign(Headers(scope=scope)):
                raise HTTPException(403, FOREIGN)
            _check_route(path, Headers(scope=scope))
            if scope["method"] not in ("GET", "HEAD"):
                await self._receive(body, receive, can_wait=bool(UPLOAD.match(path)))
                if not OURS.match(path):
                    _check_names_no_file(body)
                receive = _replay(body, receive)
        except HTTPException as refusal:
            await PlainTextResponse(refusal.detail, refusal.status_code)(scope, receive, send)
        else:
            await self.app(scope, receive, send)
        finally:
            self.held -= len(body)

    async def _receive(self, body: bytearray, receive: Receive, can_wait: bool) -> None:
        """Gather the whole body here, where waiting for it holds no thread and no turn."""
        clock = asyncio.get_running_loop().time
        started, more = clock(), True
        while more:
            earned = started + len(body) / SLOWEST_BYTES_A_SECOND
            try:
                async with asyncio.timeout_at(min(clock(), earned) + STALLED_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The upload stalled. Try again.") from None
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "The upload was cut short.")
            if can_wait and self.held + len(message["body"]) > MAX_HELD_BYTES:
                raise HTTPException(429, "The server is busy with other uploads. Try again.")
            body += message["body"]
            self.held += len(message["body"])
            more = message.get("more_body", False)


def _check_route(path: str, headers: Headers) -> None:
    if not (OURS.match(path) or GRADIOS.fullmatch(path)):
        raise HTTPException(404, "Not found.")
    if "transfer-encoding" in headers:
        raise HTTPException(411, "A request must state its length.")
    is_upload = UPLOAD.match(path)
    limit = MAX_BYTES if is_upload else MAX_JSON_BYTES
    if int(headers.get("content-length", 0)) > limit:
        what = "file" if is_upload else "drawing or request"
        raise HTTPException(413, f"The {what} is larger than {limit // 10**6} MB.")


def _with_cookie(send: Send, cookie: str) -> Send:
    async def send_with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).append("set-cookie", cookie)
        await send(message)

    return send_with_cookie


def _replay(body: bytearray, receive: Receive) -> Receive:
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return messages.pop() if messages else await receive()

    return replay


def _is_foreign(headers: Headers) -> bool:
    """Another site's page sends its own Origin or, by pointing its name here, its own Host."""
    host = headers.get("host", "")
    try:
        is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return True
    return not is_local or headers.get("origin", f"http://{host}") != f"http://{host}"


def _check_names_no_file(body: bytearray) -> None:
    """Gradio takes any object with a "path" for a file, and would fetch it from its URL."""

    def refuse_file(value: dict[str, Any]) -> dict[str, Any]:
        if "path" in value:
            raise ValueError
        return value

    try:
        json.loads(body or "0", object_hook=refuse_file)
    except (ValueError, RecursionError):
        raise HTTPException(400, "A request must be JSON, and cannot name a file or URL.") from None
