"""A real JupyterLab with an example notebook, and a kernel with no browser."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import nbclient
import nbformat

from tests.support import ROOT, free_port

PATIENCE = 180_000  # milliseconds; a kernel on a busy machine imports PyTorch slowly


@contextlib.contextmanager
def jupyter(program, folder, *options):
    """Serve on loopback, with nothing of the user's own settings. Yields its port and token."""
    port, token = free_port(), secrets.token_hex()
    where = ["--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"]
    private = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = dict.fromkeys(private, f"{folder}/.jupyter") | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", program, "--no-browser", "--allow-root", *where, *options]
    with (
        Path(folder, "jupyter.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=os.environ | environment, stderr=log) as process,
    ):
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=10)) as until_it_listens:
                until_it_listens.get(f"http://127.0.0.1:{port}/", timeout=120)
            yield SimpleNamespace(port=port, token=token)
        finally:
            process.terminate()


@contextlib.contextmanager
def jupyterlab(folder, example="cnn"):
    """Yields the notebook's address."""
    shutil.copy(ROOT / f"examples/{example}.ipynb", f"{folder}/notebook.ipynb")
    offline = [
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with jupyter("jupyterlab", folder, *offline) as lab:
        yield f"http://127.0.0.1:{lab.port}/lab/tree/notebook.ipynb?token={lab.token}&reset"


def execute(notebook, folder):
    """Run it as nbconvert does. Returns the outputs of each code cell."""
    with patch.dict(os.environ, PYTHONPATH=str(ROOT), IPYTHONDIR=str(folder)):
        nbclient.execute(notebook, cwd=folder, timeout=600)
    return [cell["outputs"] for cell in notebook.cells if cell["cell_type"] == "code"]


def pictures(outputs):
    """The title of each figure that a saved notebook holds as a PNG."""
    shown = [output["data"] for output in outputs if "image/png" in output.get("data", {})]
    return [title for data in shown for title in "".join(data["text/plain"]).splitlines()]


def save(page, folder, title):
    """Press Ctrl+S until the file has that picture. Returns the outputs of each code cell."""
    deadline = time.monotonic() + PATIENCE / 1000
    while time.monotonic() < deadline:
        page.keyboard.press("Control+s")  # JupyterLab ignores it while it is still saving
        page.wait_for_timeout(500)
        with contextlib.suppress(nbformat.reader.NotJSONError):  # it is half written
            cells = nbformat.read(f"{folder}/notebook.ipynb", 4).cells
            outputs = [cell["outputs"] for cell in cells if cell["cell_type"] == "code"]
            if any(title in pictures(one) for one in outputs):
                return outputs
    raise AssertionError(f"The notebook never kept {title!r}.")


def open_notebook(page, url):
    page.set_default_timeout(PATIENCE)
    page.goto(url)
    page.get_by_text("| Idle").wait_for()


def run_cell(page, number, source=None, turn=None):
    """Run a code cell, counted from 0, and return it once it has finished.

    `source` replaces its code. `turn` is how many cells have run before, if not `number`.
    """
    cell = page.locator(".jp-CodeCell").nth(number)
    cell.locator(".cm-content").click()
    if source:
        cell.locator(".cm-content").fill(source)
    page.keyboard.press("Control+Enter")
    cell.locator(".jp-InputPrompt").get_by_text(
        f"[{(number if turn is None else turn) + 1}]:"
    ).wait_for()
    return cell
