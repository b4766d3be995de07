"""Everything about one training, settled before it starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.training import fine_tuning
from mnist_app.training.defaults import default_recipe


@dataclass(frozen=True)
class TrainRequest:
    blueprint: Blueprint
    dataset: Dataset
    recipe: Recipe
    parent: store.Snapshot | None = None  # the run whose weights it starts from
    device: str = "auto"
    origin: Mapping[str, str] = field(default_factory=dict)  # how the model was chosen


def from_scratch(
    blueprint: Blueprint,
    dataset: Dataset,
    settings: Mapping[str, object],
    origin: Mapping[str, str],
) -> TrainRequest:
    usual = default_recipe(origin.get("like") or origin.get("model", ""), dataset)
    recipe = _recipe(usual, settings, dataset)
    return TrainRequest(blueprint.for_classes(len(dataset.classes)), dataset, recipe, origin=origin)


def from_run(parent: Path, dataset: Dataset, settings: Mapping[str, object]) -> TrainRequest:
    snapshot = store.snapshot(parent)
    run = snapshot.run
    if not dataset.size("train"):
        raise UserError(f"{parent.name} came without its examples. Choose data to train it on.")
    blueprint = fine_tuning.resized(snapshot.blueprint, run, len(dataset.classes))
    recipe = _recipe(default_recipe("", dataset, run), settings, dataset)
    return TrainRequest(blueprint, dataset, recipe, snapshot, origin=run.origin)


def _recipe(default: Recipe, settings: Mapping[str, object], dataset: Dataset) -> Recipe:
    recipe = default.changed(**settings)
    if recipe.train_size > (size := dataset.size("train")):
        raise UserError(f"{SETTINGS['train_size'].title} must be at most {size} for this data.")
    if recipe.styles and not dataset.has_styles:
        raise UserError("Handwriting styles exist only for the ten digits. Turn them off.")
    return recipe
