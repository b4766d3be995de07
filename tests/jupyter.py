"""A real JupyterLab with an example notebook, and a kernel with no browser."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import time
from unittest.mock import patch

import nbclient
import nbformat

from tests.support import ROOT, free_port

PATIENCE = 180_000  # milliseconds; a kernel on a busy machine imports PyTorch slowly


@contextlib.contextmanager
def jupyterlab(folder, example="cnn"):
    """Serve on loopback, with nothing of the user's own settings. Yields the notebook's address."""
    shutil.copy(ROOT / f"examples/{example}.ipynb", f"{folder}/notebook.ipynb")
    port, token = free_port(), secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    private = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = dict.fromkeys(private, f"{folder}/.jupyter")
    environment |= {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=folder,
        env=os.environ | environment,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert any("is running at" in line for line in process.stderr), "it did not start"
            yield f"http://127.0.0.1:{port}/lab/tree/notebook.ipynb?token={token}&reset"
        finally:
            process.terminate()
            process.communicate(timeout=60)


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
        with page.expect_response(
            lambda reply: reply.request.method == "PUT" and ".ipynb" in reply.url
        ):
            page.keyboard.press("Control+s")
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
