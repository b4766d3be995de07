"""The recipe to use when nothing is said. It depends on the model and on the amount of data."""

import math

from mnist_app.data.dataset import Dataset
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import Run
from mnist_app.training.batches import OWN_SHARE

FOR_MNIST = {
    "QuickNet": Recipe(epochs=1, lr=0.014, batch_size=160, label_smoothing=0.1, styles=True),
    "DigitNet": Recipe(
        epochs=36, lr=0.004, label_smoothing=0.05, styles=True, style_share=0.7, augment=True
    ),
    "MyModule": Recipe(
        epochs=10, lr=0.01, batch_size=64, optimizer="sgd", schedule="constant", weight_decay=0
    ),
    "NeuralNetwork": Recipe(epochs=10, lr=0.005),
    "Convolutional": Recipe(epochs=4, lr=0.01),
}

LITTLE_DATA = 20_000  # images; below this, a few epochs would be too few steps
STEPS_FOR_LITTLE_DATA = 900
FOR_LITTLE_DATA = Recipe(lr=0.008, batch_size=64, label_smoothing=0.1, augment=True)
# Batch norm lets QuickNet take a high rate and a strong decay, which keep it from memorising.
QUICK_NET_ON_LITTLE_DATA = {"lr": 0.02, "weight_decay": 0.8, "label_smoothing": 0.25}

REHEARSED = 7200  # of the parent's images in fine-tuning, so that it does not forget them
FOR_FINE_TUNING = Recipe(epochs=1, lr=0.002, batch_size=64, freeze_norm=True)
FOR_ADDED_CLASSES = {"epochs": 3}  # their outputs start from nothing


def default_recipe(model: str, dataset: Dataset | None = None, parent: Run | None = None) -> Recipe:
    dataset = dataset or Dataset()
    size, own = dataset.size("train"), dataset.own.splits.count("train")
    recipe = FOR_MNIST.get(model, Recipe())
    if parent and set(parent.classes) & set(dataset.classes):
        recipe = parent.recipe or Recipe()
        if 0 < own < size:  # corrections, among the parent's data
            kept = recipe.model_dump(include={"label_smoothing", "styles"})
            recipe = FOR_FINE_TUNING.model_copy(update=kept)
            size = min(size, max(own + REHEARSED, round(own / OWN_SHARE)))  # room for all of them
            if not set(dataset.classes) <= set(parent.classes):
                recipe = recipe.model_copy(update=FOR_ADDED_CLASSES)
        elif size >= LITTLE_DATA:  # it trains on, gently
            recipe = recipe.model_copy(update={"epochs": 1, "lr": float(f"{recipe.lr / 4:.2g}")})
        else:
            recipe = _for_little_data(size)
    elif size < LITTLE_DATA:
        recipe = _for_little_data(size)
        if model == "QuickNet":
            recipe = recipe.model_copy(update=QUICK_NET_ON_LITTLE_DATA)
    elif not dataset.has_styles:  # more epochs stand in for the generated images
        recipe = recipe.model_copy(update={"epochs": min(max(recipe.epochs, 3), 10)})
    return recipe.model_copy(
        update={
            "train_size": size,
            "freeze": (),  # a parent's choice is not handed down
            "styles": recipe.styles and dataset.has_styles,
            "augment": recipe.augment and dataset.ink,
        }
    )


def _for_little_data(size: int) -> Recipe:
    """The same number of steps however few the images, in batches of even size."""
    batches = max(1, math.ceil(size / FOR_LITTLE_DATA.batch_size))
    epochs = max(5, round(STEPS_FOR_LITTLE_DATA / batches))
    return FOR_LITTLE_DATA.model_copy(
        update={"epochs": epochs, "batch_size": math.ceil(size / batches)}
    )
