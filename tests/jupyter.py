"""A real JupyterLab with an example notebook, for a test and a benchmark."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys

from tests.support import ROOT, free_port

PATIENCE = 180_000  # milliseconds; a kernel on a busy machine imports PyTorch slowly


@contextlib.contextmanager
def jupyterlab(folder):
    """Serve on loopback, with nothing of the user's own settings. Yields the notebook's address."""
    shutil.copy(ROOT / "examples/cnn.ipynb", f"{folder}/notebook.ipynb")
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
