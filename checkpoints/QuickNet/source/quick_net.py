import torch.nn.functional as F
from torch import Tensor, nn


class QuickNet(nn.Module):
    """Built to learn in one pass over MNIST.

    Strided convolutions shrink the image at once, so no time goes on pixels that pooling
    would throw away. Batch norm lets the network take a high learning rate.
    """

    def __init__(self, channels: int = 16, hidden_size: int = 128, num_classes: int = 10):
        super().__init__()
        # Batch norm subtracts the mean, so a bias before it would do nothing.
        self.conv1 = nn.Conv2d(1, channels, kernel_size=6, stride=2, bias=False)
        self.norm1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, 2 * channels, kernel_size=4, stride=2, bias=False)
        self.norm2 = nn.BatchNorm2d(2 * channels)
        self.fc1 = nn.Linear(5 * 5 * 2 * channels, hidden_size, bias=False)
        self.norm3 = nn.BatchNorm1d(hidden_size)
        self.fc2 = nn.Linear(hidden_size, num_classes)

    def forward(self, x: Tensor) -> Tensor:  # (B, 1, 28, 28)
        x = F.relu(self.norm1(self.conv1(x)))  # (B, 16, 12, 12)
        x = F.relu(self.norm2(self.conv2(x)))  # (B, 32, 5, 5)
        x = x.permute(0, 2, 3, 1)  # (B, 5, 5, 32), the order it has in memory: nothing to copy
        x = x.flatten(1)  # (B, 5 * 5 * 32)
        x = F.relu(self.norm3(self.fc1(x)))  # (B, 128)
        return self.fc2(x)
