"""A visitor who talks to the server over plain HTTP, as the page does."""

import secrets
import time

import httpx


class Visitor:
    def __init__(self, url, key=""):
        self.token = secrets.token_hex(16)
        self.caller = {"token": self.token, "key": key, "page": self.token}
        self.http = httpx.Client(base_url=url, timeout=120, headers={"X-Token": self.token})

    def read(self, strokes, run="DigitNet"):
        return self.http.post("/gradio_api/mnist/strokes", json=strokes, headers={"X-Run": run})

    def press(self, handler, *inputs):
        event = {"data": [self.caller, *inputs], "session_hash": self.token}
        return self.http.post(f"/gradio_api/run/{handler}", json=event)

    def train(self, **setup):
        """Returns why it was refused, or nothing."""
        return self.press("start", {"setup": setup}).raise_for_status().json()["data"][0]

    def pulse(self, shown=()):
        asked = {"isOpen": True, "shown": list(shown)}
        return self.http.post("/gradio_api/mnist/pulse", json=asked).raise_for_status().json()

    def wait_for(self, text=""):
        """Follow the status until it has `text` or, with none, until training is over."""
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline:
            pulse = self.pulse()
            status = pulse["curves"]["status"]
            if text in status if text else not pulse["busy"]:
                return status
            time.sleep(min(pulse["pause"], 0.5))
        raise TimeoutError(status)
