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
from typing import Any

import gradio as gr
import torch
from starlette.middleware import Middleware

from mnist_app.errors import UserError
from mnist_app.jobs import process
from mnist_app.paths import PACKAGE
from mnist_app.runs.classifier import Predictor
from mnist_app.server import draw, plotly_script
from mnist_app.server.guard import Guard, is_loopback
from mnist_app.server.offer import Offer
from mnist_app.server.routes import download
from mnist_app.server.site import Site
from mnist_app.ui.page import make_page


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
        _, local_url, share_url = page.launch(
            server_name=f"[{host}]" if ":" in host else host,
            server_port=port,
            share=share,
            prevent_thread_lock=True,
            quiet=True,
            theme=_theme(),
            css_paths=[p for f in ("app", "pad", "draw") for p in PACKAGE.glob(f"web/{f}/*.css")],
            head="".join(
                f"<script>{(PACKAGE / 'web/app' / name).read_text('utf-8')}</script>"
                for name in ("app.js", "chart.js")
            ),
            favicon_path=PACKAGE / "web/pad/favicon.svg",
            footer_links=["api", "settings"],
            enable_monitoring=False,
            run_history=False,
            state_session_capacity=500,
            app_kwargs={
                "routes": [*[*draw.routes(site, live), download(site)], plotly_script.route()],
                "middleware": [Middleware(Guard, public)],
            },
        )
        gc.freeze()  # or the collector would hold up a drawing to search all of PyTorch and Gradio
        mode = "in public mode " if public else ""
        print(
            f"mnist-app is running {mode}at {share_url or local_url} (Ctrl-C stops it)", flush=True
        )
        for stop in (signal.SIGINT, signal.SIGTERM):  # Gradio's handlers would exit at once
            signal.signal(stop, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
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


def _theme() -> gr.themes.Base:
    # System fonts: the default ones would be fetched from Google.
    fonts: dict[str, Any] = {
        "font": ["system-ui", "sans-serif"],
        "font_mono": ["ui-monospace", "monospace"],
    }
    return gr.themes.Default(primary_hue="indigo", neutral_hue="slate", **fonts).set(
        body_text_color_subdued="*neutral_500",
        body_text_color_subdued_dark="*neutral_400",
        checkbox_border_color_dark="*neutral_500",
        block_title_text_color="*neutral_600",
    )
