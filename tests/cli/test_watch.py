import json
import subprocess
import sys

import pytest

SCRIPT = """import os, sys
os.environ["OMP_NUM_THREADS"] = "1"
from mnist_app.data import mnist
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, hidden, activation="relu"):
        super().__init__()
        self.first, self.last = nn.Linear(784, hidden), nn.Linear(hidden, 10)
        self.squash = getattr(torch, activation)

    def forward(self, x):
        return self.last(self.squash(self.first(x)))

torch.manual_seed(0)
images, labels = mnist.load("train")
for hidden in (8, 12):
    model = Net(hidden, sys.argv[1])
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for rows in torch.randperm(2000).split(50):
        if hidden == 8:
            optimizer.zero_grad()
        nn.CrossEntropyLoss()(model(images[rows].flatten(1) / 255), labels[rows]).backward()
        optimizer.step()
    print("print:", model.last.weight.sum().item(), torch.get_num_threads(), sys.argv, __name__)
sys.exit(3)
"""


@pytest.mark.slow
def test_a_script_runs_as_python_runs_it_and_each_model_becomes_a_run(tmp_path):
    def run(*words):
        return subprocess.run(
            [sys.executable, *words], cwd=tmp_path, capture_output=True, text=True, timeout=300
        )

    (tmp_path / "train.py").write_text(SCRIPT)
    alone = run("train.py", "tanh", "--json")
    watched = run("-m", "mnist_app", "watch", "train.py", "--json", "--", "tanh", "--json")
    assert watched.returncode == alone.returncode == 3
    printed = [line for line in watched.stderr.splitlines() if line.startswith("print:")]
    assert printed == alone.stdout.splitlines()

    first, second = map(json.loads, watched.stdout.splitlines())
    assert (first["run"], first["steps"], first["findings"]) == ("Net-1", 40, [])
    assert first["test_accuracy"] > 0.5
    assert second["run"] == "Net-2"
    assert [(f["kind"], f["line"]) for f in second["findings"]] == [("no-zero-grad", 24)]
    assert second["findings"][0]["message"] in second["notes"][0]
