import pytest

from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs.shelf import shipped
from mnist_app.training import request


def test_it_trains_on_no_more_images_than_the_data_has():
    parent = shipped()["MyModule"]
    assert request.from_run(parent, Dataset(), {"train_size": 55_000}).recipe.train_size == 55_000
    with pytest.raises(UserError, match="at most 55000"):
        request.from_run(parent, Dataset(), {"train_size": 55_001})
