"""`launch()` behind the real jupyter-server-proxy, as a JupyterHub sets that up for a user."""

import httpx
import pytest
from playwright.sync_api import expect

import mnist_app
from mnist_app.api import launching
from tests.client import Visitor
from tests.jupyter import jupyter
from tests.support import ROOT, draw, open_tab, strokes

pytestmark = pytest.mark.slow

PREFIX = "/user/ada@example.org/"
HOST = "hub.localhost"  # Chromium finds it on loopback, but to the app it is a foreign name


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A user's Jupyter server, and the `frame` that `launch()` shows in a notebook there."""
    frames = []
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("JUPYTERHUB_USER", "ada@example.org")
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", PREFIX)
    monkeypatch.setattr(launching, "in_a_notebook", lambda: True)
    monkeypatch.setattr("IPython.display.display", frames.append)
    options = [f"--ServerApp.base_url={PREFIX}", "--ServerApp.allow_remote_access=True"]
    with jupyter("jupyter_server", tmp_path, *options) as hub:
        mnist_app.launch()
        hub.frame = frames[0].src
        with httpx.Client(base_url=f"http://127.0.0.1:{hub.port}") as hub.http:
            hub.http.get(f"{PREFIX}api", timeout=120).raise_for_status()
            yield hub
    launching._stop(launching._shown.pop().process)


def test_the_owner_draws_edits_and_trains_and_nobody_else_gets_anything(visit, hub, home):
    def log_in(page):
        page.goto(f"{origin}{PREFIX}?token={hub.token}")

    origin, (path, key) = f"http://{HOST}:{hub.port}", hub.frame.split("?key=")
    page = visit(origin, log_in, query=hub.frame)
    draw(page, strokes("7"))
    expect(page.locator("#answer")).to_have_text("7")

    page.goto(f"{origin}{path}?model=MyModule&epochs=1&train_size=200")  # the cookie has the key
    open_tab(page, "Train")
    page.locator("#module-source .cm-content", has_text="class MyModule").click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.type("# on the hub")
    page.click("#train-button")
    expect(page.locator("#test-accuracy")).to_be_visible(timeout=120_000)
    [module], [run] = (home / "modules").glob("*.py"), (home / "runs").glob("[!.]*")
    assert "# on the hub" in module.read_text() and home.stat().st_mode & 0o077 == 0

    # Another account has the port, and can claim to be the proxy.
    other = Visitor(f"http://127.0.0.1:{path.split('/')[-2]}")
    for claims in ({}, {"Host": f"{HOST}:{hub.port}", "X-Forwarded-Context": path}):
        other.http.headers.update(claims)
        replies = [other.http.get(route) for route in ("/", "/config", "/gradio_api/info")]
        replies += [other.read(strokes("7"), run.name), other.press("stop")]
        assert {reply.status_code for reply in replies} == {401}

    hub.http.headers["Authorization"] = f"token {hub.token}"
    for host, query, status in [(HOST, "", 401), (HOST, key, 200), ("other.example", key, 403)]:
        reply = hub.http.get(path, params={"key": query}, headers={"Host": f"{host}:{hub.port}"})
        assert reply.status_code == status
