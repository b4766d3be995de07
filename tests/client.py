"""A visitor who talks to the server over plain HTTP, as the page's scripts do."""

import secrets
import time

import httpx

SECTIONS = ["health", "report", "runs", "source"]


class Visitor:
    def __init__(self, url):
        self.token = secrets.token_hex(16)
        self.http = httpx.Client(base_url=url, timeout=120, headers={"X-Token": self.token})

    def read(self, strokes, run="DigitNet"):
        return self.http.post("/gradio_api/mnist/strokes", json=strokes, headers={"X-Run": run})

    def press(self, action, **body):
        return self.http.post(f"/gradio_api/mnist/train/{action}", json=body)

    def train(self, **setup):
        return self.press("start", setup={key: str(value) for key, value in setup.items()})

    def state(self, **view):
        return self.press("state", **view).raise_for_status().json()

    def wait_for(self, text="", **view):
        """Follow the Train tab until it shows `text` or, with none, until training is over."""
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline:
            state = self.state(**view)
            if text in state["html"] if text else not state["busy"]:
                return state["html"]
            time.sleep(min(state["pause"], 0.5))
        raise TimeoutError(state["html"])
