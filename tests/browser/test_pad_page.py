"""`draw(autoencoder)` in a script."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import draw, free_port, server, strokes

pytestmark = pytest.mark.slow

SCRIPT = """
import webbrowser
from torch import nn
import mnist_app

webbrowser.open = lambda url: print("It is running at", url, flush=True)
mnist_app.draw(nn.Sequential(nn.Conv2d(1, 1, 3, padding=1), nn.Sigmoid()))
"""


def test_it_shows_what_the_model_returns_and_answers_no_other_site(browser, home):
    port = str(free_port())
    with server(home, command=("-c", SCRIPT), GRADIO_SERVER_PORT=port) as app:
        with browser.new_page() as page:
            page.goto(app.url)
            draw(page, strokes("7"))
            expect(page.get_by_role("img", name="What the model returns")).to_be_visible()
        assert httpx.get(app.url, headers={"Host": "example.com"}).status_code == 403
