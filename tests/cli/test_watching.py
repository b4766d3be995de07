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


@pytest.mark.slow
def test_a_notebook_becomes_a_run_and_its_finding_names_the_cell(cli, write):
    cells = [
        "!pip install torch\nimport torch, mnist_app\nfrom torch import nn",
        """class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(784, 10)
    def forward(self, x):
        return self.layer(x.flatten(1))""",
        """%%time
model = Net()
optimizer = torch.optim.SGD(model.parameters(), 0.001)
for _, (images, labels) in zip(range(40), mnist_app.loaders()[0]):
    nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()""",
        "1 / 0",
    ]
    result = cli("watch", write(cells, "lab.ipynb"))
    [line], [finding] = result.json, result.json[0]["findings"]
    assert (result.returncode, line["run"]) == (1, "Net-1")
    assert [finding[key] for key in ("file", "cell", "line")] == ["lab.ipynb", 3, 5]
    assert "left out `!pip install torch`" in result.stderr and "1 / 0" in result.stderr
