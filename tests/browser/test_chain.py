"""From a teacher's Space, through its notebook, to a student's Space that reads a digit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect

from mnist_app.sharing import package
from tests.sharing import mock_hub
from tests.support import draw, open_tab, serve_runtime_locally, strokes

pytestmark = pytest.mark.slow

COLAB = os.environ.get("MNIST_APP_COLAB_PYTHON")  # a Python with Colab's packages, and not ours
LIBRARIES = "import site; print(*site.getsitepackages(), sep='\\n')"
LAYERS = "nn.Sequential(nn.ReLU(), nn.Linear(hidden_size, hidden_size), nn.ReLU())"
PATIENCE = 1200  # seconds for a cell; with COLAB, the first one downloads


def students_python(folder):
    """A new environment with the other one's libraries. pip changes only the new one."""
    theirs, python = COLAB or sys.executable, folder / "bin/python"
    subprocess.run([theirs, "-m", "venv", "--without-pip", folder], check=True)
    site = Path(subprocess.check_output([python, "-c", LIBRARIES], text=True).splitlines()[0])
    (folder / "libraries").mkdir()
    (site / "libraries.pth").write_text(str(folder / "libraries"))
    torch = "import importlib.util as u; print(u.find_spec('torch').origin)"
    libraries = Path(subprocess.check_output([theirs, "-c", torch], text=True)).parents[1]
    for library in libraries.iterdir():
        if "mnist_app" not in library.name:
            (folder / "libraries" / library.name).symlink_to(library)
    absent = "import importlib.util as u; assert not u.find_spec('mnist_app')"
    subprocess.run([python, "-c", absent], cwd=folder, check=True)
    return python


@pytest.fixture
def hub(tmp_path):
    with mock_hub.logged_in(tmp_path) as hub:
        hub.keeps_binaries = True
        yield hub


@pytest.fixture
def run_cell(hub, tmp_path, monkeypatch):
    """Runs code in the student's kernel, which is not logged in. Gives its text and pictures."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    words = [str(students_python(tmp_path / "venv")), "-m", "ipykernel", "-f", "{connection_file}"]
    (tmp_path / "kernels/student").mkdir(parents=True)
    (tmp_path / "kernels/student/kernel.json").write_text(json.dumps({"argv": words}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    (tmp_path / "student").mkdir()
    environment = os.environ | {
        "HF_TOKEN": "",
        "IPYTHONDIR": str(tmp_path),
        "MNIST_APP_HOME": str(tmp_path / "student/home"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_INDEX": "0" if COLAB else "1",
    }
    kernel, client = start_new_kernel(
        PATIENCE, "student", cwd=tmp_path / "student", env=environment
    )

    def run_cell(code, answer=None, status="ok"):
        shown = []

        def keep(message):
            content = message["content"]
            shown.extend([content.get("text", ""), *content.get("traceback", [])])
            shown.extend(f"[{kind}]" for kind in content.get("data", {}))

        reply = client.execute_interactive(
            code,
            timeout=PATIENCE,
            output_hook=keep,
            allow_stdin=bool(answer),
            stdin_hook=lambda question: client.input(answer),
            stop_on_error=False,
        )
        assert reply["content"]["status"] == status, "".join(shown)
        return "".join(shown)

    yield run_cell
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_a_student_changes_a_layer_and_publishes_a_space(hub, cli, run_cell, visit):
    assert cli("share", "MyModule", mock_hub.NAME, "--yes").returncode == 0
    page = visit(hub.page(), serve_runtime_locally)
    open_tab(page, "Train")
    link = page.get_by_role("link", name="Edit in Colab").get_attribute("href")
    assert link.encode() in hub.files["README.md"]
    address = link.partition("#fileId=")[2].replace("/blob/", "/resolve/")
    text = page.request.get(address).text()
    assert text.count("nn.ReLU()") == 1
    book = nbformat.reads(text.replace("nn.ReLU()", LAYERS), 4)
    *cells, sharing = [cell.source for cell in book.cells if cell.cell_type == "code"]

    shown = "".join(map(run_cell, [*cells, sharing]))
    assert "epoch 10: test accuracy 9" in shown and shown.count("[image/png]") > 3
    assert "did not record" not in shown
    assert "/venv/" in run_cell("assert not watched.findings; print(mnist_app.__file__)")
    assert hub.changes == ["commit"]

    sharing = sharing.replace('""', '"bob/deeper"')
    assert "huggingface_hub.login(" in run_cell(sharing, status="error")
    run_cell(f"import huggingface_hub; huggingface_hub.login({mock_hub.TOKEN!r})")
    for answer in (None, "n"):
        assert "Nothing was uploaded" in run_cell(sharing, answer, status="error")
    assert f"{hub.url}/spaces/bob/deeper" in run_cell(sharing, "y")

    theirs = hub.repos["bob/deeper"].files
    assert theirs[package.WHEEL] == hub.files[package.WHEEL]
    assert b"spaces/bob/deeper/resolve" in theirs["notebook.ipynb"]
    assert b"LEARNING_RATE = 0.01" in theirs["notebook.ipynb"]
    page = visit(hub.page("bob/deeper"), serve_runtime_locally)
    draw(page, strokes("2"))
    expect(page.locator("#answer")).to_have_text("2")
    open_tab(page, "Train")
    expect(page.locator("#module-source")).to_contain_text(LAYERS)
    assert "/spaces/bob/deeper/" in page.get_attribute("#colab-link", "href")
