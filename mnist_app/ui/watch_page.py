"""A watched script's page. It only shows, and only to this machine, so it needs no Gradio."""

import json
import secrets
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from mnist_app import web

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

    def show(self, value: dict[str, Any]) -> None:
        self.value = value
        if value.get("done"):
            self.has_seen_all.wait(LAST_LOOK_SECONDS)
            self.server.shutdown()
            self.server.server_close()
