from torch import Tensor, nn


class NeuralNetwork(nn.Module):
    """Two hidden layers in one nn.Sequential, which calls its layers in order."""

    def __init__(self, n_features: int = 784, n_output: int = 10):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(n_features, 30),  # (B, 30)
            nn.ReLU(),
            nn.Linear(30, 20),  # (B, 20)
            nn.ReLU(),
            nn.Linear(20, n_output),  # (B, 10)
        )

    def forward(self, x: Tensor) -> Tensor:  # (B, 784)
        return self.layers(x)
