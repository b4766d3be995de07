"""A drawing among a run's own images: on their map, and beside those that are most alike."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from mnist_app.data.classes import DIGITS
from mnist_app.data.dataset import Dataset, Split
from mnist_app.errors import UserError
from mnist_app.reading import answer
from mnist_app.reading.feature_map import MAX_POINTS, FeatureMap, feature_map, features
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw import images
from mnist_app.ui.views import render

MAX_SEARCHED = 3000  # training examples, evenly spread
MAX_ALIKE = 8
MAP_SIZE = torch.tensor([280, 190])  # as in map.html


@dataclass(frozen=True)
class Neighbours:
    """What one model makes of its images."""

    classes: tuple[str, ...]
    searched: Split
    features: Tensor  # of those
    out_of: int
    map: FeatureMap
    map_html: str

    def place(self, vector: Tensor) -> list[float]:
        return (self.map.place(vector)[0] * MAP_SIZE).tolist()

    def most_alike(self, vector: Tensor) -> str:
        likeness = self.features @ vector[0]
        alike = self.searched[likeness.topk(min(MAX_ALIKE, len(likeness))).indices]
        examples = [
            {"url": images.grey(image), "label": self.classes[label]}
            for image, label in zip(alike.images, alike.labels.tolist(), strict=True)
        ]
        return render(
            "draw/alike.html", examples=examples, searched=len(likeness), out_of=self.out_of
        )


def find(folder: Path | None, model: Predictor) -> Neighbours:
    data = examples_of(folder, model)
    train, is_test = data.train, data.size("test") >= wording.FEW
    answer.predict(model, train.images[:1] / 255)  # explains a failing module
    searched = train[torch.linspace(0, len(train) - 1, min(len(train), MAX_SEARCHED)).long()]
    vectors = features(model.classifier, searched.images / 255)
    mapped = (data.test if is_test else data.test + train)[:MAX_POINTS]
    found = feature_map(model.classifier, mapped.images / 255)
    html = _drawn(found.points * MAP_SIZE, mapped.labels, data.classes, is_test)
    return Neighbours(data.classes, searched, vectors, len(train), found, html)


def examples_of(folder: Path | None, model: Predictor) -> Dataset:
    """A live model has no folder, and a published run has none of its owner's examples."""
    if folder is None and model.classes != DIGITS:
        raise UserError("This model came without its examples.")
    data = store.dataset_of(folder) if folder else Dataset()
    if not data.size("train"):
        raise UserError("This run was shared without its examples.")
    return data


def _drawn(points: Tensor, labels: Tensor, classes: tuple[str, ...], is_test: bool) -> str:
    groups = [
        {
            "name": classes[label],
            "hue": round(label * 137.5) % 360,  # the golden angle keeps any number of hues apart
            "points": points[labels == label].tolist(),
            "middle": points[labels == label].median(dim=0).values.tolist(),
        }
        for label in labels.unique().tolist()
    ]
    return render("draw/map.html", groups=groups, count=len(points), is_test=is_test)
