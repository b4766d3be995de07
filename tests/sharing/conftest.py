import functools

import pytest

from mnist_app.runs.shelf import shipped
from tests.sharing import mock_hub, runs


@pytest.fixture
def hub(tmp_path):
    with mock_hub.logged_in(tmp_path) as hub:
        yield hub


@pytest.fixture(scope="package")
def run_of(tmp_path_factory):
    """A shipped run, or the one that a function of `runs` makes. Each is made once."""
    return functools.cache(
        lambda kind: shipped().get(kind) or getattr(runs, kind)(tmp_path_factory.mktemp(kind))
    )
