import pytest

from mnist_app.errors import UserError
from mnist_app.runs.recipe import Recipe


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("fc1, conv1,fc1,", ("fc1", "conv1")),
        ("[block.0, fc]", ("block.0", "fc")),
        (["fc"], ("fc",)),
        ("[]", ()),
    ],
)
def test_frozen_layers_are_typed_with_commas(typed, names):
    recipe = Recipe().changed(freeze=typed)
    assert recipe.freeze == names and ("frozen" in recipe.summary()) == bool(names)


def test_only_adamw_has_weight_decay_unasked():
    assert (Recipe().weight_decay, Recipe().changed(optimizer="adam").weight_decay) == (0.01, 0)
    assert Recipe(optimizer="sgd", weight_decay=0).changed(optimizer="adamw").weight_decay == 0.01
    assert (
        Recipe(optimizer="sgd", weight_decay=0)
        .changed(optimizer="adamw", weight_decay="0.5")
        .weight_decay
        == 0.5
    )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"lr": float("nan")}, "Learning rate must be a number"),
        ({"lr": 0}, "Learning rate must be at least"),
        ({"epochs": None}, "Epochs needs a value"),
        ({"epochs": 1.5}, "Epochs must be a whole number"),
        ({"batch_size": 1}, "Batch size"),
        ({"optimizer": ["sgd"]}, "Optimiser"),
        ({"optimizer": "lion"}, "one of: sgd"),
        ({"freeze": 3}, "Frozen layers must be names"),
        ({"weight_decay": -1}, "Weight decay"),
    ],
)
def test_a_bad_setting_is_named(setting, cause):
    with pytest.raises(UserError, match=cause):
        Recipe().changed(**setting)
