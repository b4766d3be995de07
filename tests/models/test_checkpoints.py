import pytest

from mnist_app import evaluation, runs
from mnist_app.custom.catalog import Model
from mnist_app.recipe import default_recipe

TARGETS = {
    "MyModule": 0.92,
    "NeuralNetwork": 0.96,
    "Convolutional": 0.988,
    "QuickNet": 0.99,
    "DigitNet": 0.995,
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_shipped_run_is_todays_model_and_scores_what_it_says(name):
    folder = runs.shipped()[name]
    run = runs.read(folder)
    assert runs.blueprint_of(folder).files == Model.named(name).blueprint().files
    assert run.recipe == default_recipe(name)
    accuracy = evaluation.score_mnist(runs.load(folder)).as_json()["accuracy"]
    assert accuracy == pytest.approx(run.test_accuracy, abs=2e-4)
    assert accuracy >= TARGETS[name]
    assert (folder / runs.WEIGHTS).stat().st_size < 3_000_000
