"""A visitor who talks to the server over plain HTTP, as the page's scripts do."""

import json
import secrets

import httpx


class Visitor:
    def __init__(self, url):
        self.token, self.session = secrets.token_hex(16), secrets.token_hex(8)
        self.http = httpx.Client(base_url=url, timeout=120)
        self.config = self.http.get("/config").json()

    def read(self, strokes, run="DigitNet"):
        headers = {"X-Run": run, "X-Token": self.token}
        return self.http.post("/gradio_api/mnist/strokes", json=strokes, headers=headers)

    def events(self, name, **values):
        """Call a handler, with inputs named by label, and yield each message as text."""
        handler = next(d for d in self.config["dependencies"] if d["api_name"] == name)
        props = {component["id"]: component["props"] for component in self.config["components"]}
        values = {"token": self.token, **values}
        data = [values.get(props[i].get("label"), props[i].get("value")) for i in handler["inputs"]]
        call = {"data": data, "fn_index": handler["id"], "session_hash": self.session}
        if not handler["queue"]:
            yield self.http.post(f"/gradio_api/run/{name}", json=call).text
            return
        self.http.post("/gradio_api/queue/join", json=call).raise_for_status()
        address = f"/gradio_api/queue/data?session_hash={self.session}"
        with self.http.stream("GET", address) as stream:
            for line in filter(None, stream.iter_lines()):
                yield line
                if json.loads(line.removeprefix("data:"))["msg"] == "process_completed":
                    return

    def call(self, name, **values):
        return "\n".join(self.events(name, **values))
