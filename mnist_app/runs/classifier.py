"""One interface for any module: images in 0..1 go in, ten scores come out."""

from collections.abc import Sequence

from torch import Tensor, nn

MEAN = 0.5
DEVIATION = 0.5


class Classifier(nn.Module):
    """Wraps a learner's module with the scaling and reshaping that it needs."""

    def __init__(self, module: nn.Module, input_shape: Sequence[int]):
        super().__init__()
        self.module = module
        self.input_shape = tuple(input_shape)  # of one image, such as (1, 28, 28) or (784,)

    def forward(self, images: Tensor) -> Tensor:  # (B, 1, 28, 28)
        pixels = (images - MEAN) / DEVIATION
        return self.module(pixels.reshape(-1, *self.input_shape))  # (B, 10)


class Predictor(nn.Module):
    """A trained classifier whose scores become honest probabilities."""

    def __init__(self, classifier: Classifier, temperature: float, threshold: float):
        super().__init__()
        self.classifier = classifier
        self.temperature = temperature
        self.threshold = threshold  # below this top probability, the answer is "not sure"

    def forward(self, images: Tensor) -> Tensor:  # (B, 1, 28, 28)
        return (self.classifier(images) / self.temperature).softmax(dim=1)  # (B, 10)
