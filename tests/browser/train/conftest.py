"""One server for all these tests. Each finds its home empty."""

import shutil

import pytest

from tests.browser.test_train import workbench
from tests.client import Visitor
from tests.support import server


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with server(home) as process:
        process.home = home
        yield process


@pytest.fixture(autouse=True)
def home(app, monkeypatch):
    monkeypatch.setenv("MNIST_APP_HOME", str(app.home))
    yield app.home
    visitor = Visitor(app.url)
    visitor.press("stop")
    visitor.wait_for()
    for name in ("runs", "modules", "collections"):
        shutil.rmtree(app.home / name, ignore_errors=True)


@pytest.fixture
def page(visit, app):
    return workbench(visit, app, viewport={"width": 1366, "height": 768})
