from torch import nn


class Tiny(nn.Module):
    """Écrit dans l’éditeur."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 6, 5, stride=2)
        self.norm = nn.BatchNorm2d(6)
        self.fc = nn.Linear(6 * 12 * 12, 10)

    def forward(self, x):
        return self.fc(self.norm(self.conv(x)).relu().flatten(1))
