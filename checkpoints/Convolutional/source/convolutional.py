from collections import OrderedDict
from torch import Tensor, nn


class Convolutional(nn.Module):
    """Two convolution blocks, showing two ways to name the layers of an nn.Sequential."""

    def __init__(self, input_channels: int = 1, num_classes: int = 10):
        super().__init__()
        # One way: start empty and add layers.
        self.block1 = nn.Sequential()
        self.block1.add_module("conv1", nn.Conv2d(input_channels, 16, kernel_size=3, padding=1))
        self.block1.add_module("relu1", nn.ReLU())
        self.block1.add_module("pool1", nn.MaxPool2d(2))

        # Another: pass them all at once.
        self.block2 = nn.Sequential(
            OrderedDict(
                conv2=nn.Conv2d(16, 32, kernel_size=3, padding=1),
                relu2=nn.ReLU(),
                pool2=nn.MaxPool2d(2),
            )
        )
        self.flatten = nn.Flatten()
        self.output = nn.Linear(32 * 7 * 7, num_classes)

    def forward(self, x: Tensor) -> Tensor:  # (B, 1, 28, 28)
        x = self.block1(x)  # (B, 16, 14, 14)
        x = self.block2(x)  # (B, 32, 7, 7)
        x = self.flatten(x)  # (B, 32 * 7 * 7)
        return self.output(x)  # (B, 10)
