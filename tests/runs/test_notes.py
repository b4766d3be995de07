"""A run keeps every warning that its owner was shown."""

from dataclasses import replace

import pytest

from mnist_app.cli.output import show_notes
from mnist_app.data.dataset import Dataset
from tests.runs.making import trained

ENDS_IN_SOFTMAX = """\
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(784, 10)

    def forward(self, x):
        return self.fc(x.flatten(1)).softmax(dim=1)
"""


@pytest.mark.slow
def test_the_check_ups_warnings_are_in_the_json(cli, tmp_path):
    (tmp_path / "net.py").write_text(ENDS_IN_SOFTMAX)
    result = cli("train", tmp_path / "net.py", "--train-size", 100, "--epochs", 1)
    (note,) = result.json[0]["notes"]
    assert "softmax" in note.lower() and result.stderr.count(note) == 1
    assert str(tmp_path) not in note  # runs are shared


def test_the_data_sets_notes_are_kept():
    dataset = replace(Dataset(), notes=("Some rows were left out.",))
    assert trained("MyModule", dataset, train_size=100).notes == ["Some rows were left out."]


def test_a_note_is_shown_once(capsys):
    show_notes(["Mind the gap."], "warning")
    show_notes(["Mind the gap.", "And the step."])
    assert capsys.readouterr().err == "warning: Mind the gap.\nnote: And the step.\n"
