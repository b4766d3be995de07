"""A watched script's page. It only shows, and only to this machine, so it needs no Gradio."""

import json
import secrets
import threading
import webbrowser
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import torch
from torch import Tensor

from mnist_app import web
from mnist_app.data.examples import to_bytes
from mnist_app.training.figures import data_url
from mnist_app.watching.pictures import Seen, in_a_row

LAST_LOOK_SECONDS = 3  # that the script waits for the page to fetch its final curves
HTML = f"""<!doctype html>
<html lang="en" class="mnist-watch-page"><meta charset="utf-8"><title>Your training loop</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><style>{web.read("watch/watch.css")}</style>
<body><main></main><script type="module">
(await {web.module("watch/watch.js")}).poll(document.querySelector("main"));
</script></html>"""


class Page:
    def __init__(self) -> None:
        self.value: dict[str, Any] = {}
        self.has_seen_all = threading.Event()
        page, path = self, f"/{secrets.token_urlsafe(8)}/"  # which no other site can guess

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                value = page.value
                if self.path not in (path, f"{path}value"):
                    return self.send_error(404)
                is_page = self.path == path
                self.send_response(200)
                self.send_header("Content-Type", "text/html" if is_page else "application/json")
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write((HTML if is_page else json.dumps(value)).encode())
                if value.get("done") and not is_page:
                    page.has_seen_all.set()

            def log_message(self, *args: Any, **kwargs: Any) -> None:
                """The terminal is the script's."""

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}{path}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()

    def show(self, models: Sequence[Seen], warnings: list[str]) -> None:
        self.value = value_of(models, warnings)

    def end(self, models: Sequence[Seen], warnings: list[str], summary: str) -> None:
        self.value = value_of(models, warnings) | {"summary": summary, "done": True}
        self.has_seen_all.wait(LAST_LOOK_SECONDS)
        self.server.shutdown()
        self.server.server_close()


def value_of(models: Sequence[Seen], warnings: list[str]) -> dict[str, Any]:
    """As `web/watch/watch.js` has it. The details are the last model's, or a generator's."""
    if not models:
        return {"warnings": warnings}
    runs: dict[str, Any] = {}
    for seen in models:
        runs[f"{seen.name} ({len(runs) + 1})" if seen.name in runs else seen.name] = vars(
            seen.curves
        )
    main = next((seen for seen in reversed(models) if seen.made), models[-1])
    last, strips = main.curves.training[-1], {}
    if main.batch is not None:
        span = f"from {main.batch.min():.3g} to {main.batch.max():.3g}"
        strips[f"The first batch, {span}"] = _strip(main.batch)
    if main.made:
        source = "fixed noise" if main.batch is None else "those"
        strips[f"What it makes of {source}"] = _strip(main.made[main.steps])
    status = f"Step {main.steps:,} · loss {last.loss:.3g}"
    return {
        "status": status if last.accuracy is None else f"{status} · {last.accuracy:.1%} right",
        "runs": runs,
        "rates": main.rates,
        "layers": [{"name": layer.name, "vitals": layer.vitals} for layer in main.health],
        "boundary": main.boundary,
        "strips": strips,
        "warnings": warnings,
    }


def _strip(batch: Tensor) -> str:
    return data_url(to_bytes(torch.cat([*in_a_row(batch)], dim=1)))
