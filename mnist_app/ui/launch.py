"""Start the server, and shut it down without losing a run."""

import contextlib
import gc
import os
import signal
import socket
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from starlette.middleware import Middleware

from mnist_app.errors import UserError
from mnist_app.hosting import process
from mnist_app.hosting.guard import Guard, is_loopback
from mnist_app.hosting.offer import Offer
from mnist_app.hosting.site import Site
from mnist_app.runs.classifier import Predictor
from mnist_app.ui import draw, plotly_script, train
from mnist_app.ui.page import look, make_page
from mnist_app.ui.routes import download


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
) -> None:
    on_space = bool(os.environ.get("SPACE_ID"))
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space else "127.0.0.1")
    public = public or share or on_space or not is_loopback(host)
    _check_address(host, port)
    torch.set_num_threads(1)  # one drawing gains nothing from more, and training needs them

    with tempfile.TemporaryDirectory(prefix="mnist-app-") as scratch:
        site = Site(Path(scratch), Offer(files, data, trainable), public, publish, with_drawings)
        page = make_page(site, live)
        routes = [
            *draw.routes(site, live),
            *train.routes(site),
            download(site),
            plotly_script.route(),
        ]
        _, local_url, share_url = page.launch(
            server_name=f"[{host}]" if ":" in host else host,
            server_port=port,
            share=share,
            inbrowser=live is not None,
            prevent_thread_lock=True,
            quiet=True,
            **look(),
            enable_monitoring=False,
            run_history=False,
            state_session_capacity=500,
            app_kwargs={"routes": routes, "middleware": [Middleware(Guard, public)]},
        )
        gc.freeze()  # or the collector would hold up a drawing to search all of PyTorch and Gradio
        mode = "in public mode " if public else ""
        print(
            f"mnist-app is running {mode}at {share_url or local_url} (Ctrl-C stops it)", flush=True
        )
        for stop in (signal.SIGINT, signal.SIGTERM):  # Gradio's handlers would exit at once
            signal.signal(stop, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            if not live:
                process.warm_up()
            while True:
                time.sleep(1)
                site.tidy()
        gc.unfreeze()
        site.queue.finish()
        page.close(verbose=False)
        if page.node_process:  # server-side rendering, which holds the port
            page.node_process.kill()


def _check_address(host: str, port: int | None) -> None:
    if port is not None and not 0 < port < 2**16:
        raise UserError("The port must be from 1 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port or 0), family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        address = f"{host}:{port}" if port else host
        raise UserError(
            f"Cannot listen on {address}: {cause}. Try another --port or --host."
        ) from None
