"""A module of your own. Try: mnist-app serve examples/my_net.py"""

import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self, channels=16, dropout=0.25):
        super().__init__()
        self.conv1 = nn.Conv2d(1, channels, kernel_size=5)
        self.conv2 = nn.Conv2d(channels, 2 * channels, kernel_size=5)
        self.dropout = nn.Dropout(dropout)
        self.fc1 = nn.Linear(2 * channels * 4 * 4, 10)

    def forward(self, x):  # (N, 1, 28, 28)
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)  # (N, 16, 12, 12)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)  # (N, 32, 4, 4)
        x = x.flatten(1)  # (N, 32 * 4 * 4)
        x = self.dropout(x)
        return self.fc1(x)  # (N, 10)
