from torch import Tensor, nn


def conv_block(inputs: int, outputs: int, kernel_size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel_size, stride, padding=kernel_size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class DigitNet(nn.Module):
    """Built to read real handwriting: deep enough to tell a flagged 1 from a 7 from a doodle."""

    def __init__(self, channels: int = 32, num_classes: int = 10):
        super().__init__()
        self.features = nn.Sequential(
            conv_block(1, channels, kernel_size=5, stride=2),  # (B, 32, 14, 14)
            conv_block(channels, channels),  # (B, 32, 14, 14)
            conv_block(channels, 2 * channels, stride=2),  # (B, 64, 7, 7)
            conv_block(2 * channels, 2 * channels),  # (B, 64, 7, 7)
            conv_block(2 * channels, 4 * channels, stride=2),  # (B, 128, 4, 4)
            conv_block(4 * channels, 4 * channels),  # (B, 128, 4, 4)
        )
        self.head = nn.Sequential(
            nn.Flatten(),  # (B, 128 * 4 * 4)
            nn.Linear(4 * channels * 4 * 4, 128, bias=False),  # (B, 128)
            nn.BatchNorm1d(128),
            nn.ReLU(),
            nn.Linear(128, num_classes),  # (B, 10)
        )

    def forward(self, x: Tensor) -> Tensor:  # (B, 1, 28, 28)
        return self.head(self.features(x))
