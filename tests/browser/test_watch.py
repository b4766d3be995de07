import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests import jupyter

pytestmark = pytest.mark.slow

MOONS = """import sys, torch
from sklearn.datasets import make_moons
from torch import nn
torch.manual_seed(0)
points, labels = map(torch.tensor, make_moons(300, noise=0.15, random_state=0))
model = nn.Sequential(nn.Linear(2, 30), nn.ReLU(), nn.Linear(30, 2)).double()
optimizer = torch.optim.Adam(model.parameters(), 0.02)
for epoch in range(300):
    optimizer.zero_grad()
    nn.CrossEntropyLoss()(model(points[:200]).softmax(1), labels[:200]).backward()
    optimizer.step()
    if epoch % 20 == 0:
        with torch.no_grad():
            (model(points[200:]).argmax(1) == labels[200:]).sum()
    if epoch == 30:
        sys.stdin.readline()
"""
LOOP = """import torch, mnist_app
from torch import nn
class Net(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.first, self.last = nn.Linear(784, hidden), nn.Linear(hidden, 10)
    def forward(self, x):
        return self.last(self.first(x.flatten(1)).relu())
train_loader, test_loader = mnist_app.loaders()
model = Net(20)
optimizer = torch.optim.SGD(model.parameters(), 0.001)
with mnist_app.watch(model) as watched:
    for epoch in range(2):
        for images, labels in train_loader:
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            correct = sum((model(x).argmax(1) == y).sum() for x, y in test_loader)
    input()
"""


def test_a_script_is_shown_while_it_runs_and_after_it_has_ended(browser, tmp_path):
    (tmp_path / "moons.py").write_text(MOONS)
    with subprocess.Popen(
        [sys.executable, "-m", "mnist_app", "watch", tmp_path / "moons.py"],
        env=os.environ | {"BROWSER": "true"},
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as script:
        page = browser.new_page()
        page.goto(script.stderr.readline().split()[-1])
        expect(page.locator(".warnings li")).to_contain_text("moons.py, line 10", timeout=60_000)
        expect(page.get_by_role("img", name="Decision boundary")).to_be_visible()
        script.communicate("\n", timeout=120)
    expect(page.locator(".summary")).to_contain_text("no pad")
    expect(page.locator("#status")).to_contain_text("Step 300")
    with page.expect_download() as download:
        page.get_by_label("Save the curves as CSV").click()
    assert download.value.path().read_text().count('"validation"') == 15


def test_a_notebook_names_the_line_and_saves_the_plot_and_the_run(browser, tmp_path, home):
    with jupyter.jupyterlab(tmp_path) as url, browser.new_page() as page:
        page.set_viewport_size({"width": 1280, "height": 1600})
        jupyter.open_notebook(page, url)
        cell = page.locator(".jp-CodeCell").first
        cell.locator(".cm-content").fill(LOOP)
        page.keyboard.press("Control+Enter")
        expect(cell.locator(".warnings li")).to_contain_text(
            "Line 16, loss.backward()", timeout=jupyter.PATIENCE
        )
        expect(cell.get_by_role("img", name="The first batch, from 0 to 1")).to_be_visible()
        with page.expect_download() as download:
            cell.get_by_label("Save the curves as PNG").click()
        assert download.value.path().read_bytes().startswith(b"\x89PNG")

        cell.locator(".jp-Stdin-input").press("Enter")
        expect(cell.locator(".jp-RenderedImage img")).to_be_visible(timeout=jupyter.PATIENCE)
        expect(cell.locator(".mnist-watch")).to_have_count(0)
        outputs = jupyter.save(page, tmp_path, "Net, as it learnt")[0]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "Line 16, `loss.backward()`" in printed and "Saved Net-1" in printed
    assert (home / "runs/Net-1/source/notebook.py").exists()
