import json
import webbrowser
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from mnist_app.ui import watch_page


def test_the_page_answers_only_at_its_secret_address(monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: None)
    monkeypatch.setattr(watch_page, "LAST_LOOK_SECONDS", 0)
    page = watch_page.Page()
    try:
        page.show([], ["A warning"])
        assert json.load(urlopen(page.url + "value")) == {"warnings": ["A warning"]}
        with pytest.raises(HTTPError, match="404"):
            urlopen(f"http://127.0.0.1:{page.server.server_port}/value")
    finally:
        page.end([], [], "Done")
