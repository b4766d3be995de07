from blocks import block
from torch import nn


class Net(nn.Module):
    def __init__(self, activation, channels=3):
        super().__init__()
        self.body = block(channels, activation)
        self.fc = nn.Linear(channels * 8 * 8, 10)

    def forward(self, x):
        return self.fc(self.body(x).flatten(1))


OBJECT_ARGUMENTS = {'activation': nn.Tanh}
