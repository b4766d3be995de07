import pytest
from torch import nn

import mnist_app
from mnist_app.api import notebook
from mnist_app.errors import UserError
from mnist_app.watching.pictures import Redrawer


@pytest.fixture
def served(monkeypatch):
    models = []
    monkeypatch.setattr(notebook, "_serve", models.append)
    return models


def test_a_model_of_other_classes_needs_their_names(served):
    with pytest.raises(UserError, match="classes="):
        mnist_app.draw(nn.Linear(784, 2))
    with pytest.raises(UserError, match=r"must be \(N, 3\)"):
        mnist_app.draw(nn.Linear(784, 2), classes=["a", "b", "c"])
    mnist_app.draw(nn.Linear(784, 2), (0.1, 0.3), classes=["a", "b"])
    assert (served[0].classes, served[0].classifier.wiring.std) == (("a", "b"), 0.3)


def test_a_model_that_returns_an_image_gets_a_pad_for_that(served):
    mnist_app.draw(nn.Linear(784, 784))
    assert isinstance(served[0], Redrawer)
