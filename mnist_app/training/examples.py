"""The examples that a recipe trains on: MNIST, and generated ones if styles are on."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.data import mnist
from mnist_app.data.generated import scribbles, styles
from mnist_app.runs.recipe import TRAIN_SIZE, Recipe

NO_DIGIT = -1  # a scribble's label
SCRIBBLE_SHARE = 0.4  # of the generated examples


def validation(device: torch.device) -> tuple[Tensor, Tensor]:
    images, labels = mnist.load("train")
    return mnist.to_unit(images[TRAIN_SIZE:].to(device)), labels[TRAIN_SIZE:].to(device)


class Examples:
    """The whole training set as tensors on the device."""

    def __init__(self, recipe: Recipe, device: torch.device):
        self.real = recipe.train_size
        self.generated = round(self.real * recipe.style_share) if recipe.styles else 0
        images, labels = (tensor[: self.real] for tensor in mnist.load("train"))
        self.labels = self.targets = labels.to(device)
        if not self.generated:
            self.images = mnist.to_unit(images.to(device))
            return

        more_images, more_labels = _generate(self.generated)
        self.images = torch.empty(self.real + len(more_images), 1, 28, 28, device=device)
        self.images[: self.real].copy_(images).div_(255)  # in place: copies this big are slow
        self.images[self.real :] = more_images
        self.labels = torch.cat([labels, more_labels]).to(device)
        # The right answer for a scribble is "all ten are equally likely".
        self.targets = F.one_hot(self.labels.clamp(min=0), 10).float()
        self.targets[self.labels == NO_DIGIT] = 0.1

    def renew(self) -> None:
        """Replace the generated images with new ones. Their labels come in the same order."""
        if self.generated:
            self.images[self.real :] = _generate(self.generated)[0]


def _generate(count: int) -> tuple[Tensor, Tensor]:
    digits, labels = styles.digits(round(count * (1 - SCRIBBLE_SHARE)))
    others = scribbles.scribbles(round(count * SCRIBBLE_SHARE))
    return torch.cat([digits, others]), torch.cat([labels, torch.full((len(others),), NO_DIGIT)])
