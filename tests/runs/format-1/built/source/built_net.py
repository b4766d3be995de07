from torch import nn


class BuiltNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, 4, kernel_size=3, padding=1),
            nn.BatchNorm2d(4),
            nn.ReLU(),
            nn.MaxPool2d(2),  # (B, 4, 14, 14)
            nn.Conv2d(4, 6, kernel_size=3, padding=1),
            nn.BatchNorm2d(6),
            nn.ReLU(),
            nn.MaxPool2d(2),  # (B, 6, 7, 7)
            nn.Flatten(),  # (B, 294)
            nn.Linear(6 * 7 * 7, 12),  # (B, 12)
            nn.BatchNorm1d(12),
            nn.ReLU(),
            nn.Linear(12, 10),  # (B, 10)
        )

    def forward(self, x):  # (B, 1, 28, 28)
        return self.layers(x)
