"""What `watch` adds to a learner's loop, against what livelossplot adds (pip install it first)."""

import contextlib
import gzip
import io
import time
from pathlib import Path
from statistics import median

import psutil
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

from mnist_app import watch
from mnist_app.data import mnist
from mnist_app.paths import bundled
from mnist_app.ui.watch_page import value_of

LAPS = 5
LONG_STEPS = 1_000_000


def from_torchvision(home):
    from torchvision import datasets, transforms

    raw = Path(home, "MNIST/raw")
    raw.mkdir(parents=True)
    for archive in bundled("assets/mnist").glob("*.gz"):
        (raw / archive.stem).write_bytes(gzip.decompress(archive.read_bytes()))
    transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.1307, 0.3081)])
    data = datasets.MNIST(home, transform=transform)
    return lambda: DataLoader(data, 64, shuffle=True)


def from_memory():
    images, labels = mnist.load("train")
    images = images / 255
    return lambda: ((images[rows], labels[rows]) for rows in torch.randperm(60_000).split(64))


def lap(batches, epochs, way):
    """Seconds in the loop, and seconds before and after it."""
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 20), nn.ReLU(), nn.Linear(20, 10))
    optimizer, plot = torch.optim.SGD(model.parameters(), 0.1), None
    if way == "livelossplot":
        from livelossplot import PlotLosses

        plot = PlotLosses(mode="notebook")
    entered = time.perf_counter()
    with watch(model, show=False) if way == "watch" else contextlib.nullcontext() as watched:
        if watched:
            watched.screen = Nowhere()
        started = time.perf_counter()
        for _ in range(epochs):
            losses, accuracies = [], []
            for images, labels in batches():
                optimizer.zero_grad()
                loss = F.cross_entropy(logits := model(images), labels)
                loss.backward()
                optimizer.step()
                if plot:
                    losses.append(loss.item())
                    accuracies.append((logits.argmax(1) == labels).float().mean().item())
            if plot:  # once an epoch, as its own examples do
                count = len(losses)
                plot.update({"loss": sum(losses) / count, "accuracy": sum(accuracies) / count})
                plot.send()
        seconds = time.perf_counter() - started
    assert not watched or watched.run, "the watching ended early"
    return seconds, time.perf_counter() - entered - seconds


def memory():
    """Megabytes at each tenth of a long loop."""
    images, labels = mnist.load("train")
    model, sizes = nn.Sequential(nn.Flatten(), nn.Linear(784, 10)), []
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    with contextlib.redirect_stderr(io.StringIO()), watch(model, show=False):
        for step in range(1, LONG_STEPS + 1):
            rows = torch.randint(len(images), [4])
            optimizer.zero_grad()
            F.cross_entropy(model(images[rows] / 255), labels[rows]).backward()
            optimizer.step()
            if step % (LONG_STEPS // 10) == 0:
                sizes.append(psutil.Process().memory_info().rss / 1e6)
    return f"{sizes[0]:.0f} MB after a tenth, {sizes[-1]:.0f} MB at the end"


class Nowhere:
    """A screen, so that the figures' values are made as for a page."""

    def show(self, models, warnings):
        value_of(models, warnings)

    def end(self, models, warnings, summary):
        pass


def run(home):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    pyplot.show = lambda: pyplot.savefig(io.BytesIO()) or pyplot.close()  # as a notebook does
    ways = ("plain", "watch", "livelossplot")
    for title, batches, epochs in [
        ("Tensors in memory", from_memory(), 10),
        ("torchvision's DataLoader", from_torchvision(home), 1),
    ]:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            laps = [[lap(batches, epochs, way) for way in ways] for _ in range(LAPS)]
        plain, ours, theirs = (median(one[n][0] for one in laps) for n in range(3))
        yield f"{title}, the loop alone", f"{plain:.2f} s"
        yield "  watch adds", f"{ours / plain - 1:.1%}"
        yield "  livelossplot adds", f"{theirs / plain - 1:.1%}"
        yield "  saving and scoring the run, once", f"{median(one[1][1] for one in laps):.2f} s"
    yield f"Memory over {LONG_STEPS:,} steps", memory()
