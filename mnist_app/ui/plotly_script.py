"""Plotly's script, served from its Python package so that the page needs no other site."""

import functools
import gzip
import importlib.resources

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mnist_app.ui.routes import PREFIX


def route() -> Route:
    def script(request: Request) -> Response:
        headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=86400"}
        return Response(_packed(), headers=headers, media_type="text/javascript")

    return Route(f"{PREFIX}/plotly.js", script)


@functools.cache
def _packed() -> bytes:
    script = importlib.resources.files("plotly") / "package_data" / "plotly.min.js"
    return gzip.compress(script.read_bytes(), compresslevel=3)
