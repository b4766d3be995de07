"""Small modules, written as a learner's source."""

import textwrap

from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring

SOURCE = """\
import itertools, random, time
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

calls = 0

class Net(nn.Module):
    shared = [0]

    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 4, 3, 2, 1), nn.Conv2d(4, 4, 3, padding=1)
        self.norm, self.fc = nn.BatchNorm2d(4), nn.Linear(4 * 2 * 2, 10)
        {init}

    def forward(self, x):
        global calls
        x = self.conv1(x)
{body}
        return self.fc(F.adaptive_avg_pool2d(x, 2).view(len(x), -1))
"""


def blueprint_with(body, init="pass"):
    """`body` is the middle of `forward`, where `x` has the shape (B, 4, 14, 14)."""
    source = SOURCE.format(init=init, body=textwrap.indent(body, " " * 8))
    return Blueprint("Net", "net", {"net.py": source}, {})


def model_with(body, init="pass"):
    return Classifier(blueprint_with(body, init).build(), Wiring())
