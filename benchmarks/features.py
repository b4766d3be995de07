"""Features through the page, the command line and Python, on a usual input and ten times that."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import mnist_app
from mnist_app.hosting.hand_in import HandIns
from mnist_app.runs.shelf import Shelf
from tests import support

DEEP = """from torch import nn

class Deep{layers}(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(784, 32), nn.Linear(32, 10)
        self.layers = nn.ModuleList(nn.Linear(32, 32) for _ in range({layers} - 2))

    def forward(self, x):
        x = self.first(x.flatten(1))
        for layer in self.layers:
            x = x + layer(x).relu() / {layers}
        return self.last(x)
"""
LOOP = """import torch, mnist_app
from deep3 import Deep3

model, loader = Deep3(), mnist_app.loaders()[0]
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range({epochs}):
    for images, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
"""


def seconds(job, *arguments):
    started = time.perf_counter()
    job(*arguments)
    return f"{time.perf_counter() - started:.3g} s"


def python(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def command(*words):
    return seconds(python, "-m", "mnist_app", *words)


def commands(home):
    for layers in (3, 30):
        file, name = home / f"deep{layers}.py", f"deep-{layers}"
        file.write_text(DEEP.format(layers=layers))
        yield f"check, {layers} layers", command("check", file)
        yield f"train, {layers} layers", command("train", file, "--epochs=1", "--name", name)
        for kind in ("pytorch", "onnx", "static"):
            words = ("export", name, home / f"{name}-{kind}", "--format", kind)
            yield f"export as {kind}, {layers} layers", command(*words)
        yield f"report, {layers} layers", command("report", name, home / f"{name}-report")
        frozen = ("--from", name, "--freeze", "first", "--epochs=1")
        yield f"train --freeze, {layers} layers", command("train", *frozen)
    for runs in (4, 40):
        seeds = ",".join(map(str, range(runs // 2)))
        grid = ("--vary", f"seed={seeds}", "--vary", "lr=0.1,0.01")
        yield f"A grid of {runs} runs", command("train", "MyModule", "--epochs=1", *grid)
        names = [name for name in Shelf().read_all()[0] if name.startswith("MyModule-")][:runs]
        yield f"report, {len(names)} runs", command("report", *names, home / f"report-{runs}")
    for epochs in (1, 10):
        (script := home / "train.py").write_text(LOOP.format(epochs=epochs))
        times = f"{command('watch', script, '--json')} against {seconds(python, script)}"
        yield f"watch, {epochs} epochs", times


def calls():
    mnist_app.preprocess(support.picture("2"))  # loads the libraries
    for size in ((800, 600), (2530, 1900)):
        picture = support.picture("2").resize(size)
        yield f"preprocess, {size[0]}×{size[1]}", seconds(mnist_app.preprocess, picture)


def in_the_editor(browser, home):
    def write(layers):
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(DEEP.format(layers=layers))
        page.wait_for_selector(f"#network:has-text('Deep{layers} ')")

    with support.server(home) as server, browser.new_page() as page:
        page.goto(server.address)
        support.open_tab(page, "Train")
        page.get_by_text("The check-up passed").wait_for()
        page.click("#module-source .cm-content")
        write(2)
        for layers in (3, 30):
            yield f"Last key to the diagram, {layers} layers", seconds(write, layers)


def for_the_teacher(browser, home):
    def visit(address):
        page.goto(address)
        page.wait_for_selector("#hand-ins :text('Student 0'):visible")

    hand_ins, folder = HandIns(home / "class"), Shelf().find("deep-3")
    for count in (30, 300):
        for number in range(len(hand_ins.slips()), count):
            shelf = Shelf(home / f"{number}" / "runs")
            copy = shutil.copytree(folder, shelf.home / folder.name)
            last = seconds(hand_ins.add, shelf, copy, f"Student {number}", "")
        yield f"Handing in run {count}", last
        options = ("--public", "--hand-in", hand_ins.folder)
        with support.server(home, *options) as server, browser.new_page() as page:
            address = server.stdout.readline().split()[-1]
            visit(address)  # the server is still warming up
            yield f"Opening the teacher's page, {count} runs", seconds(visit, address)


def run(home):
    home = Path(home)
    yield from commands(home)
    yield from calls()
    with support.chromium() as browser:
        yield from in_the_editor(browser, home)
        yield from for_the_teacher(browser, home)
