"""The example notebooks, each run in a kernel of its own."""

import re

import nbclient
import nbformat
import pytest

from tests.support import ROOT

# What each prints, with a number in it, and the range of that number.
RESULTS = {
    "cnn": (r"last loss: (\S+)", 0, 0.3),
    "first_network": (r"accuracy +(\S+) +10000", 0.9, 1),
    "two_features": (r"test accuracy: (\S+)", 0.95, 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/*.ipynb")))
def test_it_runs_and_learns_with_no_finding(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / f"examples/{name}.ipynb", 4)
    notebook.cells.append(
        nbformat.v4.new_code_cell("assert not watched.findings, watched.findings")
    )
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pattern, low, high = RESULTS[name]
    printed = "".join(output.get("text", "") for output in outputs)
    assert low <= float(re.search(pattern, printed)[1]) <= high
