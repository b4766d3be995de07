import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

from mnist_app.cli.grammar import SHORT_SPIN

os.environ.setdefault(*SHORT_SPIN)  # before PyTorch is imported, as tests share the cores

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Under `nohup` or `&` these are ignored, which the commands that tests signal would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees or changes the user's own runs."""
    monkeypatch.setenv("MNIST_APP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def digit_net():
    from mnist_app.runs import store
    from mnist_app.runs.shelf import shipped

    return store.load(shipped()["DigitNet"])


@pytest.fixture
def cli():
    """Run the real command. The result's `json` holds its output lines, parsed."""

    def run(*words, typed=""):
        command = [sys.executable, "-m", "mnist_app", *map(str, words), "--json"]
        result = subprocess.run(command, capture_output=True, text=True, input=typed, timeout=300)
        result.json = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


@pytest.fixture
def write(tmp_path):
    """Save a script, or a list of cells as a notebook."""

    def write(content, name="net.py", **options):
        if isinstance(content, list):
            sources = (textwrap.dedent(cell).splitlines(keepends=True) for cell in content)
            content = json.dumps({"cells": [{"cell_type": "code", "source": s} for s in sources]})
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(textwrap.dedent(content), **options)
        return tmp_path / name

    return write


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """The quick tests go first, so that most faults show within a minute."""
    if "other_browsers" not in config.option.markexpr:
        left_out = [item for item in items if item.get_closest_marker("other_browsers")]
        items[:] = [item for item in items if item not in left_out]
        config.hook.pytest_deselected(items=left_out)
    items.sort(key=lambda item: item.get_closest_marker("slow") is not None)
    for item in items:  # a file's tests share servers and runs, so they stay in one process
        speed = "slow" if item.get_closest_marker("slow") else "quick"
        item.add_marker(
            pytest.mark.xdist_group(f"{speed}-{item.path.parent.name}-{item.path.stem}")
        )


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("MNIST_APP_NO_SKIPS"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
