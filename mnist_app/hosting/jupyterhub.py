"""Serving on a JupyterHub, through jupyter-server-proxy.

Every account on that machine can reach our loopback port and send any header. So there, nothing is
answered without the key. The page's first request has it in its address, and the rest in a cookie.
"""

import importlib.util
import os
import secrets
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from mnist_app import paths
from mnist_app.errors import UserError

COOKIE = "mnist-app-key"
NO_KEY = "Open the address that mnist-app printed. It holds your key."
OTHER_HOST = "This app only answers at the address where it was first opened."
NO_PROXY = (
    "Your browser cannot reach an app on this JupyterHub. "
    "Ask its administrator to install jupyter-server-proxy."
)


def users_prefix() -> str | None:
    """Such as `/user/ada/`, or None if this is no JupyterHub."""
    return os.environ.get("JUPYTERHUB_SERVICE_PREFIX")


def has_proxy() -> bool:
    return bool(users_prefix() and importlib.util.find_spec("jupyter_server_proxy"))


def gate_for(port: int, key: str) -> "Gate":
    """This also closes the owner's folder to other accounts."""
    if not has_proxy():
        raise UserError(NO_PROXY)
    try:
        paths.home().chmod(0o700)
    except OSError as error:
        raise UserError(f"{paths.home()} cannot be made private: {error.strerror}.") from None
    return Gate(f"{users_prefix()}proxy/{port}", key)


@dataclass
class Gate:
    prefix: str  # where the proxy shows our port, such as /user/ada/proxy/7860
    key: str
    host: str | None = None  # the hub's name, which nobody tells a kernel

    def check(self, request: HTTPConnection) -> None:
        """The owner's first request through the proxy tells which host is the hub."""
        keys = (request.query_params.get("key", ""), request.cookies.get(COOKIE, ""))
        if not any(secrets.compare_digest(key.encode(), self.key.encode()) for key in keys):
            raise HTTPException(401, NO_KEY)
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if self.host is None and "x-forwarded-context" in request.headers:
            self.host = host
        if (
            not host
            or host != self.host
            or origin not in (None, f"http://{host}", f"https://{host}")
        ):
            raise HTTPException(403, OTHER_HOST)

    @property
    def cookie(self) -> str:
        return f"{COOKIE}={self.key}; Path={self.prefix}; HttpOnly; SameSite=Strict"
