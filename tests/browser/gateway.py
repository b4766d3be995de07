"""A reverse proxy on loopback, standing for a web server or for the Hub's own."""

import contextlib
import http.server
import threading
from urllib.parse import parse_qs, urlsplit

import httpx

NOT_PASSED_ON = ("connection", "transfer-encoding")


@contextlib.contextmanager
def gateway(upstream, prefix="", sign=None):
    """Yields the proxy, with its `url`, and the paths that it has `refused`.

    It serves only below `prefix`. With `sign`, it wants that in calls to the app's own routes, as
    a private Space does in a browser that blocks its cookie.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        def forward(self):
            address = urlsplit(self.path)
            is_signed = parse_qs(address.query).get("__sign", [None]) == [sign]
            is_ours = "/gradio_api/mnist/" in address.path
            if not address.path.startswith(prefix) or (is_ours and not is_signed):
                proxy.refused.append(self.path)
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {**self.headers, "X-Forwarded-Host": self.headers["Host"]}
            target = upstream + self.path.removeprefix(prefix)
            with (
                contextlib.suppress(OSError, httpx.HTTPError),  # either side may hang up
                client.stream(self.command, target, headers=headers, content=body) as reply,
            ):
                self.send_response_only(reply.status_code)
                for name, value in reply.headers.multi_items():
                    if name not in NOT_PASSED_ON:
                        self.send_header(name, value)
                self.end_headers()
                for chunk in reply.iter_raw():
                    self.wfile.write(chunk)

        do_GET = do_POST = forward

        def log_message(self, *arguments):
            pass

    with (
        httpx.Client(timeout=120) as client,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy,
    ):
        proxy.url, proxy.refused = f"http://127.0.0.1:{proxy.server_port}{prefix}/", []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
