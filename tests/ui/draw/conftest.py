import asyncio
import contextlib
from urllib.parse import quote

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from mnist_app.hosting.guard import Guard
from mnist_app.hosting.site import Site
from mnist_app.ui import draw
from mnist_app.ui.events import Caller
from mnist_app.ui.routes import PREFIX


@pytest.fixture
def start(tmp_path):
    """Start the Draw tab's routes in this process. Returns a function like `mnistApp.post`."""

    def start(live=None, public=False, publish=()):
        site = Site(tmp_path / "scratch", public=public, publish=publish)
        app = Starlette(routes=draw.routes(site, live), middleware=[Middleware(Guard, public)])
        client = clients.enter_context(TestClient(app, "http://localhost"))

        def post(name, body=None, **details):
            headers = {f"X-{key}": quote(str(value)) for key, value in details.items()}
            sent = {"content": body} if isinstance(body, bytes) else {"json": body}
            return client.post(f"{PREFIX}/{name}", headers=headers, **sent)

        def ask(handler, *inputs, token=""):
            """Call the handler of one of Gradio's events."""
            reply = handler(Caller(site, token, "", ""), *inputs)
            return asyncio.run(reply) if asyncio.iscoroutine(reply) else reply

        post.ask = ask
        return post

    with contextlib.ExitStack() as clients:
        yield start


@pytest.fixture
def post(start):
    return start()
