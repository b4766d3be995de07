import pytest
import torch

from mnist_app.custom.source.catalog import Model
from mnist_app.runs.recipe import default_recipe
from mnist_app.training.calibration import calibrate
from mnist_app.training.session import train
from tests.support import ROOT

IMAGE = (1, 28, 28)


def quick_net(carry_on=lambda progress: True, **settings):
    recipe = default_recipe("QuickNet").changed(**settings)
    return train(Model.named("QuickNet").blueprint(), IMAGE, recipe, carry_on)


def test_the_default_run_reaches_about_99_percent():
    run, _ = quick_net()
    assert run.test_accuracy >= 0.988  # processors round differently, which acts like a new seed
    assert sum(map(sum, run.confusion)) == run.report["macro avg"]["support"] == 10_000
    assert sum(run.confusion[digit][digit] for digit in range(10)) / 10_000 == run.test_accuracy
    assert all(mistake.label != mistake.guess for mistake in run.mistakes)


def test_my_module_matches_its_published_accuracy():
    blueprint, recipe = Model.named("MyModule").blueprint(), default_recipe("MyModule")
    scores = [train(blueprint, (784,), recipe.changed(seed=s))[0].test_accuracy for s in range(3)]
    assert sum(scores) / 3 == pytest.approx(0.9353, abs=0.01)


def test_the_same_seed_gives_the_same_run():
    small = {"train_size": 600, "epochs": 2, "augment": True}
    (first, a), (again, b), (other, _) = (quick_net(seed=seed, **small) for seed in (1, 1, 2))
    assert first.curves == again.curves != other.curves
    assert all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


def test_stopping_keeps_the_model_so_far():
    run, _ = quick_net(lambda progress: progress.fraction < 0.001, epochs=100, styles=False)
    assert run.stopped and run.curves.validation[-1].epoch < 5 and run.test_accuracy > 0.3


def test_few_images_overfit():
    run, _ = quick_net(train_size=100, epochs=30, styles=False)
    assert run.curves.training[-1].accuracy == 1 and run.validation_accuracy < 0.92


def test_a_module_that_flattens_with_view_trains():
    blueprint = Model(ROOT / "tests/custom/specimens.py", "Tutorial").blueprint()
    run, _ = train(blueprint, IMAGE, default_recipe("").changed(train_size=3000))
    assert run.test_accuracy > 0.7


def test_calibration_recovers_a_known_temperature():
    torch.manual_seed(0)
    scores = torch.randn(20_000, 10) * 3
    labels = torch.multinomial(scores.softmax(dim=1), 1)[:, 0]
    assert calibrate(scores / 2, labels)[0] == pytest.approx(0.5, rel=0.06)
