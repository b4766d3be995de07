import shutil

import pytest
import torch

from mnist_app.data.examples import Examples
from tests.browser.draw.using import listed
from tests.support import server
from tests.ui.draw.handmade import make_run

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    """One server for all of the Draw tab's tests, with some awkward runs."""
    home = tmp_path_factory.mktemp("home")
    make_run(home, "faulty", "raise KeyError('oops')")
    make_run(home, "unfinished", scored=False)
    classes = [f"{MARKUP}{number}" for number in range(12)]
    images = torch.arange(12, dtype=torch.uint8).view(12, 1, 1, 1).repeat(1, 1, 28, 28) * 20
    own = Examples(images, classes, ["train", "test"] * 6)
    make_run(home, "photos", classes=classes, own=own, ink=False, data={"photos/": 12})
    with server(home) as process:
        process.home = home
        yield process


@pytest.fixture
def page(visit, app):
    shutil.rmtree(app.home / "collections", ignore_errors=True)
    return listed(
        visit(
            app.url,
            query=app.address.removeprefix(app.url),
            viewport={"width": 1366, "height": 768},
        )
    )
