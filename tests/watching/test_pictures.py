import pytest
import torch
from torch import nn

from mnist_app.data.dataset import Dataset
from mnist_app.watching import pictures

DIGITS = Dataset().test.images[:3] / 255


class Copier(nn.Module):
    """A perfect autoencoder, but only for the input that `forward` expects."""

    def __init__(self, forward):
        super().__init__()
        self.weight, self.copy = nn.Parameter(torch.eye(784)), forward

    def forward(self, x):
        return self.copy(x.view(-1, 784) @ self.weight)


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x.clamp(0, 1),
        lambda x: x.clamp(-1, 1).view(-1, 1, 28, 28),
        lambda x: x.clamp(1e-3, 1 - 1e-3).logit(),
        lambda x: (torch.randn(len(x), 2), torch.ones(len(x), 2), x.clamp(0, 1)),
    ],
    ids=["unit", "tanh", "logits", "vae"],
)
def test_a_model_that_returns_an_image_is_scaled_in_and_out(forward):
    model, state = Copier(forward), torch.get_rng_state()
    assert torch.allclose(pictures.redrawer(model)(DIGITS), DIGITS, atol=0.01)
    assert torch.equal(state, torch.get_rng_state()) and model.training


def test_a_classifier_and_a_generator_redraw_nothing():
    assert pictures.redrawer(Copier(lambda x: x[:, :10])) is None
    assert pictures.redrawer(nn.Linear(100, 784)) is None


@pytest.mark.parametrize(
    ("shape", "shown"),
    [
        ((5, 784), (5, 28, 28)),
        ((5, 28, 28), (5, 28, 28)),
        ((5, 3, 32, 32), (5, 32, 32, 3)),
        ((5, 100), None),
        ((5, 2), None),
        ((5, 8, 28, 28), None),
    ],
)
def test_images_are_told_from_other_inputs(shape, shown):
    images = pictures.as_images(torch.rand(shape))
    assert (images if images is None else images.shape) == shown
