import torch
import torch.nn.functional as F
from torch import Tensor, nn


def edges_and_lines() -> Tensor:
    """Filters for an edge and for a line, at four angles, each also with light and dark swapped."""
    axis = torch.arange(6) - 2.5
    y, x = torch.meshgrid(axis, axis, indexing="ij")  # (6, 6)
    bell = torch.exp(-(x**2 + y**2) / 2)  # a filter fades towards its rim
    angles = torch.tensor([0, 45, 90, 135]).deg2rad().view(4, 1, 1)
    across = x * angles.cos() + y * angles.sin()  # (4, 6, 6), distances from a line at that angle
    edges = across * bell  # dark on one side, light on the other
    lines = (1 - across**2) * bell  # light in the middle, dark on both sides
    filters = torch.cat([edges, -edges, lines, -lines])  # (16, 6, 6)
    return F.normalize(filters.flatten(1)).view(16, 1, 6, 6)  # all equally strong


class QuickNet(nn.Module):
    """Built to learn in one pass over MNIST.

    A first layer mostly learns to find edges and lines, so this one is given them and frozen.
    Gradients then need not flow back that far, which halves the work. Strided convolutions
    shrink the image at once, and batch norm lets the network take a high learning rate.
    """

    def __init__(self, channels: int = 32, hidden_size: int = 128, num_classes: int = 10):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, kernel_size=6, stride=2, bias=False)
        self.conv1.weight = nn.Parameter(edges_and_lines(), requires_grad=False)
        # Batch norm subtracts the mean, so a bias before it would do nothing.
        self.conv2 = nn.Conv2d(16, channels, kernel_size=4, stride=2, bias=False)
        self.norm1 = nn.BatchNorm2d(channels)
        self.fc1 = nn.Linear(5 * 5 * channels, hidden_size, bias=False)
        self.norm2 = nn.BatchNorm1d(hidden_size)
        self.fc2 = nn.Linear(hidden_size, num_classes)

    def forward(self, x: Tensor) -> Tensor:  # (B, 1, 28, 28)
        x = F.relu(self.conv1(x))  # (B, 16, 12, 12)
        x = F.relu(self.norm1(self.conv2(x)))  # (B, 32, 5, 5)
        x = x.permute(0, 2, 3, 1)  # (B, 5, 5, 32), the order it has in memory: nothing to copy
        x = x.flatten(1)  # (B, 5 * 5 * 32)
        x = F.relu(self.norm2(self.fc1(x)))  # (B, 128)
        return self.fc2(x)  # (B, 10)
