import shutil

import pytest

from mnist_app.hosting.site import Site
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.ui.events import Caller


@pytest.fixture
def caller(tmp_path):
    """The owner."""
    site = Site(tmp_path)
    return Caller(site, "", site.key, "page")


@pytest.fixture
def copy_run(home):
    """Put a shipped run on the shelf as `name`, in place of any that had that name."""

    def copy_run(model, name):
        shutil.rmtree(home / "runs" / name, ignore_errors=True)
        folder = shutil.copytree(shipped()[model], home / "runs" / name)
        return {"name": name, "id": store.read(folder).id}

    return copy_run
