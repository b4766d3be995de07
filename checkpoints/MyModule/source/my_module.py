from torch import Tensor, nn


class MyModule(nn.Module):
    """The smallest useful network: one hidden layer between the pixels and the scores."""

    def __init__(self, num_inputs: int = 784, num_outputs: int = 10, hidden_size: int = 20):
        super().__init__()
        # A layer assigned to `self` is registered: its weights are trained and saved.
        self.fc1 = nn.Linear(num_inputs, hidden_size)
        self.relu = nn.ReLU()
        self.fc2 = nn.Linear(hidden_size, num_outputs)

    def forward(self, x: Tensor) -> Tensor:  # (B, 784)
        x = self.fc1(x)  # (B, 20)
        x = self.relu(x)  # without this, two linear layers could do no more than one
        return self.fc2(x)  # (B, 10) raw scores; the loss applies softmax itself
