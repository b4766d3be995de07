"""An epoch of MyModule in a learner's loop, with torchvision's loader and with ours."""

import shutil
from pathlib import Path
from statistics import median

import torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

import mnist_app
from benchmarks.baselines import _epoch
from mnist_app.paths import bundled

LAPS = 3
USUAL = [transforms.ToTensor(), transforms.Normalize((0.1307,), (0.3081,))]
CASES = {
    "ToTensor and Normalize": USUAL,
    "With a flatten lambda after them": [*USUAL, transforms.Lambda(torch.flatten)],
}


def run(home):
    shutil.copytree(bundled("assets/mnist"), Path(home) / "MNIST/raw")
    for name, steps in CASES.items():
        transform = transforms.Compose(steps)
        data = datasets.MNIST(home, transform=transform, download=True)  # only unpacks our archives
        both = DataLoader(data, 64, shuffle=True), mnist_app.loaders(64, transform)[0]
        laps = [[_epoch(loader) for loader in both] for _ in range(LAPS)]
        theirs, ours = map(median, zip(*laps, strict=True))
        yield name, f"{ours:.3f} s against {theirs:.2f} s, {theirs / ours:.1f} times faster"
