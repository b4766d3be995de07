import pytest

from mnist_app.runs import store
from mnist_app.runs.shelf import shipped


@pytest.fixture
def run_with():
    """MyModule's record, with a validation error and other settings."""
    shipped_run = store.read(shipped()["MyModule"])

    def run_with(error, **settings):
        recipe = shipped_run.recipe.changed(**settings)
        scores = {"validation_accuracy": 1 - error, "training_accuracy": 1 - error / 2}
        return shipped_run.with_(recipe=recipe, **scores)

    return run_with
