from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.training.defaults import default_recipe


def test_photographs_get_neither_the_pens_augmentation_nor_handwriting_styles():
    digits, clothes = (default_recipe("DigitNet", sources.load([s])) for s in ("mnist", "fashion"))
    assert (digits.augment, digits.styles, clothes.augment, clothes.styles) == (1, 1, 0, 0)


def test_a_child_trains_on_gently_and_with_nothing_frozen():
    parent = store.read(shipped()["MyModule"])
    parent = parent.with_(recipe=parent.recipe.changed(lr=0.04, freeze="fc1"))
    recipe = default_recipe("", Dataset(), parent)
    assert (recipe.epochs, recipe.lr, recipe.freeze) == (1, 0.01, ())
