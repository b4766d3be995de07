import pytest

from mnist_app.data.dataset import Dataset
from mnist_app.reading import evaluation
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.source.catalog import Model
from mnist_app.training.defaults import default_recipe

TARGETS = {
    "MyModule": 0.92,
    "NeuralNetwork": 0.96,
    "Convolutional": 0.988,
    "QuickNet": 0.99,
    "DigitNet": 0.995,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TARGETS)
def test_a_shipped_run_is_todays_model_and_scores_what_it_says(name):
    folder = shipped()[name]
    run = store.read(folder)
    assert store.blueprint_of(folder).files == Model.named(name).blueprint().files
    assert run.recipe == default_recipe(name)
    accuracy = evaluation.score_split(Dataset().test, run.classes, store.load(folder)).as_json()[
        "accuracy"
    ]
    assert accuracy == pytest.approx(run.test_accuracy, abs=2e-4)
    assert store.load(folder).warning is None and not run.diagnoses
    assert accuracy >= TARGETS[name]
    assert (folder / store.WEIGHTS).stat().st_size < 3_000_000
