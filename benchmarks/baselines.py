"""What the app's training is compared with."""

import shutil
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Subset
from torchvision import datasets, transforms

from mnist_app.data import mnist
from mnist_app.data.dataset import Dataset
from mnist_app.models import MyModule
from mnist_app.paths import bundled

TRAIN_SIZE = Dataset().size("train")


def published_recipe(seed, tuned=False):
    """tuomaso's train_mnist_fast, written from its description. Returns seconds and accuracy.

    `tuned` adds channels-last memory and fused Adam.
    """
    (images, labels), (test_images, test_labels) = mnist.load("train"), mnist.load("test")
    started = time.perf_counter()
    torch.manual_seed(seed)
    images, test_images = ((mnist.to_unit(x) - 0.1307) / 0.3081 for x in (images, test_images))
    model = nn.Sequential(
        *(nn.Conv2d(1, 24, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(24, 32, 3), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(800, 256), nn.ReLU(), nn.Linear(256, 10)),
    )
    if tuned:
        model.to(memory_format=torch.channels_last)
    batches = torch.randperm(len(images)).split(256)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, betas=(0.7, 0.9), fused=tuned or None)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 0.01, len(batches), cycle_momentum=False
    )
    for batch in batches:
        optimizer.zero_grad()
        F.cross_entropy(model(images[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        guesses = torch.cat([model(x).argmax(dim=1) for x in test_images.split(250)])
    return time.perf_counter() - started, (guesses == test_labels).float().mean().item()


def dataloader_epoch(folder):
    """Seconds for one epoch of MyModule in the usual tutorial style, on as many images as ours."""
    shutil.copytree(bundled("assets/mnist"), Path(folder) / "MNIST/raw", dirs_exist_ok=True)
    prepare = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.5,), (0.5,))])
    data = datasets.MNIST(folder, transform=prepare, download=True)  # only unpacks our archives
    return _epoch(DataLoader(Subset(data, range(TRAIN_SIZE)), 64, shuffle=True))


def bare_epoch():
    """The least that such an epoch can take: PyTorch's own steps, on batches made beforehand."""
    images, labels = (tensor[:TRAIN_SIZE] for tensor in mnist.load("train"))
    return _epoch(zip(mnist.to_unit(images).split(64), labels.split(64), strict=True))


def _epoch(batches):
    model = MyModule()
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    started = time.perf_counter()
    for images, labels in batches:
        optimizer.zero_grad()
        F.cross_entropy(model(images.flatten(1)), labels).backward()
        optimizer.step()
    return time.perf_counter() - started
