"""Start the server, and shut it down without losing a run."""

import gc
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from starlette.middleware import Middleware

from mnist_app.errors import UserError
from mnist_app.hosting import jupyterhub
from mnist_app.hosting.access import Offered
from mnist_app.hosting.child import on_closing
from mnist_app.hosting.guard import Guard, is_loopback
from mnist_app.hosting.site import Site
from mnist_app.importing import environment
from mnist_app.runs.classifier import Predictor
from mnist_app.ui import draw
from mnist_app.ui.page import look, make_page
from mnist_app.ui.routes import download, post
from mnist_app.ui.train.pulse import pulse

# A drawing lets go of Python's lock at each of its tensor operations. Beside a busy thread, it
# waits this long to get it back; the default of 5 ms would add up to a tenth of a second.
SWITCH_SECONDS = 0.0005


def serve(
    files: Sequence[Path] = (),
    host: str | None = None,
    port: int | None = None,
    share: bool = False,
    public: bool = False,
    publish: Sequence[str] = (),
    live: Predictor | None = None,
    trainable: Sequence[str] = (),
    data: Sequence[Path] = (),
    with_drawings: bool = False,
    hand_in: Path | None = None,
    passing_key: bool = False,
) -> None:
    on_space = bool(os.environ.get("SPACE_ID"))
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space else "127.0.0.1")
    public = public or share or on_space or not is_loopback(host)
    if hand_in and not public:
        raise UserError("--hand-in is for a class. Add --host 0.0.0.0, or --public behind a proxy.")
    on_hub = not public and bool(jupyterhub.users_prefix())
    free_port = _check_address(host, port)
    torch.set_num_threads(1)  # one drawing gains nothing from more, and training needs them

    with tempfile.TemporaryDirectory(prefix="mnist-app-") as scratch:
        offered = Offered(files, data, trainable)
        site = Site(Path(scratch), offered, public, publish, with_drawings, hand_in)
        if passing_key or on_hub:  # worthless once this server has stopped
            site.key = secrets.token_urlsafe(24)
        gate = jupyterhub.gate_for(free_port, site.key) if on_hub else None
        page = make_page(site, live)
        routes = [
            *draw.routes(site, live),
            post(site, "pulse", pulse),
            download(site),
        ]
        with without_proxy(host):
            _, local_url, share_url = page.launch(
                server_name=f"[{host}]" if ":" in host else host,
                server_port=free_port if gate else port,
                share=share,
                prevent_thread_lock=True,
                quiet=True,
                root_path=gate.prefix if gate else None,
                **_look(site),
                enable_monitoring=False,
                run_history=False,
                state_session_capacity=500,
                app_kwargs={"routes": routes, "middleware": [Middleware(Guard, public, gate)]},
            )
        gc.freeze()  # or the collector would hold up a drawing to search all of PyTorch and Gradio
        mode = "in public mode " if public else "on your JupyterHub " if gate else ""
        address = f"{gate.prefix}/" if gate else share_url or local_url
        address += "" if public else f"?key={site.key}"
        print(f"mnist-app is running {mode}at {address} (Ctrl-C stops it)", flush=True)
        if hand_in:
            print(f"The teacher's page is {address}?key={site.key}", flush=True)
        if not gate and (live or (sys.stdout.isatty() and not public)):
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        sys.setswitchinterval(SWITCH_SECONDS)
        stops: list[bool] = []  # Gradio's own handlers would exit at once
        signal.signal(signal.SIGINT, lambda *_: stops.append(True))
        on_closing(lambda: stops.append(True))
        if not live:
            first = (
                site.access(None).shelf.find(site.first_run),
                site.workers.cores if public else 1,
            )
            threading.Thread(target=site.workers.warm_up, args=first, daemon=True).start()
        while not stops:
            time.sleep(0.25)
            site.tidy()
        gc.unfreeze()
        site.trainings.finish()
        site.workers.close()
        page.close(verbose=False)
        if page.node_process:  # server-side rendering, which holds the port
            page.node_process.kill()


def _look(site: Site) -> dict[str, Any]:
    """On a class's server, the page must know at once that a key is the teacher's."""
    options = look()
    if site.hand_ins:
        options["head"] = '<meta name="mnist-app-class">' + options["head"]
    return options


def without_proxy(host: str) -> AbstractContextManager[None]:
    """Gradio calls its own address as it starts, which a proxy could not reach."""
    theirs = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return environment(no_proxy=",".join(filter(None, [theirs, "localhost", host])))


def _check_address(host: str, port: int | None) -> int:
    """Returns `port` or, for None, one that is free."""
    if port is not None and not 0 < port < 2**16:
        raise UserError("The port must be from 1 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port or 0), family=family) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        address = f"{host}:{port}" if port else host
        raise UserError(
            f"Cannot listen on {address}: {cause}. Try another --port or --host."
        ) from None
