"""One epoch and a test of a learner's network, beside the plain script that they would write.

NETWORKS=LeNet,Residual chooses some.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import networks
from benchmarks.training import ours
from mnist_app.paths import bundled

NAMES = "OnePooling,EachPooled,LeNet,Residual,Recurrent,Transformer,WideDense"
# In a process of its own, with PyTorch's defaults, and on as many images as ours.
SCRIPT = """
import sys, time, torch
from torch.utils.data import DataLoader, Subset
from torchvision import datasets, transforms
from benchmarks import networks

transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.5,), (0.5,))])
train, test = (datasets.MNIST(sys.argv[2], t, transform, download=True) for t in (True, False))
model = getattr(networks, sys.argv[1])()
optimizer = torch.optim.AdamW(model.parameters(), 0.003)
started = time.perf_counter()
for images, labels in DataLoader(Subset(train, range(55_000)), 128, shuffle=True):
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
model.eval()
with torch.no_grad():
    sum((model(images).argmax(1) == labels).sum() for images, labels in DataLoader(test, 128))
print(time.perf_counter() - started)
"""


def run(home):
    shutil.copytree(bundled("assets/mnist"), Path(home) / "MNIST/raw")  # so it only unpacks them
    defaults = {name: text for name, text in os.environ.items() if name != "GOMP_SPINCOUNT"}
    for name in os.environ.get("NETWORKS", NAMES).split(","):
        printed = subprocess.check_output([sys.executable, "-c", SCRIPT, name, home], env=defaults)
        theirs = float(printed.split()[-1])
        seconds, accuracy = ours(f"{networks.__file__}:{name}", epochs=1)
        yield (
            name,
            f"{seconds:.2f} s against {theirs:.2f} s, {theirs / seconds:.2f}×, {accuracy:.2%}",
        )
