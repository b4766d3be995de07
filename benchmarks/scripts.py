"""A learner's whole script under `mnist-app watch`, beside `python script.py`."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from mnist_app.cli.grammar import SHORT_SPIN
from mnist_app.paths import bundled

DENSE = "nn.Flatten(), nn.Linear(784, 20), nn.ReLU(), nn.Linear(20, 10)"
LENET = (
    "nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5), nn.ReLU(), "
    "nn.MaxPool2d(2), nn.Flatten(), nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), "
    "nn.Linear(84, 10)"
)
USUAL = """
train = DataLoader(datasets.MNIST(".", True, scale, download=True), 64, shuffle=True)
test = DataLoader(datasets.MNIST(".", False, scale), 1000)
"""
AUGMENTED = USUAL.replace("True, scale", "True, T.Compose([T.RandomRotation(10), scale])")
OWN_DATASET = """
class Digits(Dataset):
    def __init__(self, train):
        self.mnist = datasets.MNIST(".", train, download=True)

    def __len__(self):
        return len(self.mnist)

    def __getitem__(self, row):
        image, label = self.mnist[row]
        return scale(image), label

train, test = DataLoader(Digits(True), 64, shuffle=True), DataLoader(Digits(False), 1000)
"""
IN_MEMORY = """
def batches(train, size):
    data = datasets.MNIST(".", train, download=True)
    order = torch.randperm(len(data))
    return list(zip((data.data[order] / 255).split(size), data.targets[order].split(size)))

train, test = batches(True, 64), batches(False, 1000)
"""
SCRIPT = """
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision import datasets, transforms as T

torch.manual_seed(0)
scale = T.Compose([T.ToTensor(), T.Normalize((0.1307,), (0.3081,))])
{data}
model = nn.Sequential({layers})
optimizer, criterion = torch.optim.SGD(model.parameters(), 0.05), nn.CrossEntropyLoss()
for epoch in range({epochs}):
    for images, labels in train:
        optimizer.zero_grad()
        criterion(model(images), labels).backward()
        optimizer.step()
    with torch.no_grad():
        print(sum((model(images).argmax(1) == labels).sum() for images, labels in test))
torch.save(model.state_dict(), "model.pt")
"""
CASES = {  # layers, data, epochs, laps
    "784-20-10, 20 epochs": (DENSE, USUAL, 20, 1),
    "LeNet, 10 epochs": (LENET, USUAL, 10, 1),
    "Random augmentation, 5 epochs": (DENSE, AUGMENTED, 5, 1),
    "Its own Dataset, 5 epochs": (DENSE, OWN_DATASET, 5, 1),
    "Tensors in memory, 20 epochs": (DENSE, IN_MEMORY, 20, 3),
}


def lap(home, *words):
    """Seconds, and the weights that the script saved."""
    plain = {name: value for name, value in os.environ.items() if name != SHORT_SPIN[0]}
    started = time.perf_counter()
    subprocess.run([sys.executable, *words], cwd=home, env=plain, check=True, capture_output=True)
    return time.perf_counter() - started, Path(home, "model.pt").read_bytes()


def run(home):
    shutil.copytree(bundled("assets/mnist"), Path(home, "MNIST/raw"))
    lap_alone = ("script.py",)
    lap_watched = ("-m", "mnist_app", "watch", "script.py", "--json")
    Path(home, "script.py").write_text(SCRIPT.format(layers=DENSE, data=USUAL, epochs=0))
    lap(home, *lap_alone)  # unpacks MNIST
    for name, (layers, data, epochs, laps) in CASES.items():
        Path(home, "script.py").write_text(SCRIPT.format(layers=layers, data=data, epochs=epochs))
        pairs = [(lap(home, *lap_alone), lap(home, *lap_watched)) for _ in range(laps)]
        alone, watched = (median(pair[side][0] for pair in pairs) for side in (0, 1))
        weights = "the same" if all(one[1] == other[1] for one, other in pairs) else "OTHER"
        yield (
            name,
            f"{watched:.2f} s against {alone:.2f} s, {alone / watched:.2f}×, {weights} weights",
        )
