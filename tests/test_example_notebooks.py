"""The example notebooks, each run in a kernel of its own."""

import re
import shutil

import nbformat
import pytest

from tests.jupyter import execute, pictures
from tests.support import ROOT

# What each prints, with a number in it, and the range of that number.
RESULTS = {
    "assignment": (r"held-out accuracy: (\S+)", 0.96, 1),
    "cnn": (r"last loss: (\S+)", 0, 0.3),
    "first_network": (r"accuracy +(\S+) +10000", 0.9, 1),
    "two_features": (r"test accuracy: (\S+)", 0.95, 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/*.ipynb")))
def test_it_runs_and_learns_with_no_finding(name, tmp_path):
    notebook = nbformat.read(ROOT / f"examples/{name}.ipynb", 4)
    notebook.cells.append(
        nbformat.v4.new_code_cell("assert not watched.findings, watched.findings")
    )
    shutil.copy(ROOT / "examples/greek.jsonl", tmp_path)
    outputs = [output for cell in execute(notebook, tmp_path) for output in cell]
    pattern, low, high = RESULTS[name]
    printed = "".join(output.get("text", "") for output in outputs)
    assert low <= float(re.search(pattern, printed)[1]) <= high
    assert any("as it learnt" in title for title in pictures(outputs))
    if name == "assignment":
        assert {
            "Error against augmentation",
            "Error against training images",
            "The last hidden layer of greek, for 24 test images",
        } <= {*pictures(outputs)}
