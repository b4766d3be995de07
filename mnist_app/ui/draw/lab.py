"""Look inside, Break it's plots, and samples of a run's own data."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from mnist_app.data.dataset import Split
from mnist_app.errors import UserError
from mnist_app.reading import answer, evaluation
from mnist_app.reading.inside import features, look_inside
from mnist_app.runs.classifier import SIDE, Predictor
from mnist_app.ui.draw import images, inside_view
from mnist_app.ui.draw.models import Models
from mnist_app.ui.routes import Call
from mnist_app.ui.views import render

MAX_SEARCHED = 3000  # training examples, evenly spread
MAX_ALIKE = 8


@dataclass(frozen=True)
class Index:
    """Training examples, and what one model makes of them."""

    examples: Split
    features: Tensor
    out_of: int


@dataclass(frozen=True)
class Lab:
    models: Models
    # A model's index goes when the model is unloaded.
    indexes: WeakKeyDictionary[Predictor, Index] = field(default_factory=WeakKeyDictionary)

    async def inside(self, call: Call) -> str:
        def view(model: Predictor) -> str:
            image = _image(call)
            calibrated = answer.predict(model, image[None])[0]  # also explains a failing module
            return inside_view.page(look_inside(model, image), image, calibrated, model)

        return await self.models.use(call, "inside", view)

    async def alike(self, call: Call) -> str:
        def view(model: Predictor) -> str:
            image = _image(call)[None]
            answer.predict(model, image)
            index = self._index(call, model)
            likeness = index.features @ features(model, image)[0]
            nearest = likeness.topk(min(MAX_ALIKE, len(likeness))).indices
            examples = [_example(index.examples, int(i), model) for i in nearest]
            counts = {"searched": len(likeness), "out_of": index.out_of}
            return render("draw/alike.html", examples=examples, **counts)

        return await self.models.use(call, "dataset", view)

    async def sample(self, call: Call) -> dict[str, str]:
        """An image that the run was not trained on, if it has any."""
        number = call.json.get("number")
        if type(number) is not int:
            raise UserError("A sample’s number must be a whole number.")

        def choose(model: Predictor) -> dict[str, str]:
            data = self.models.dataset(call)
            split = data.test or data.validation or data.train
            return _example(split, number % len(split), model)

        return await self.models.use(call, "dataset", choose)

    async def robustness(self, call: Call) -> dict[str, Any]:
        folder = self.models.folder(call)
        if folder is None:
            raise UserError("Only saved runs are plotted.")
        return await self.models.use(call, "dataset", lambda _: evaluation.robustness(folder))

    def _index(self, call: Call, model: Predictor) -> Index:
        if model not in self.indexes:
            train = self.models.dataset(call).train
            some = train[torch.linspace(0, len(train) - 1, min(len(train), MAX_SEARCHED)).long()]
            vectors = torch.cat([features(model, batch / 255) for batch in some.images.split(100)])
            self.indexes[model] = Index(some, vectors, len(train))
        return self.indexes[model]


def _example(split: Split, index: int, model: Predictor) -> dict[str, str]:
    return {"url": images.grey(split.images[index]), "label": model.classes[split.labels[index]]}


def _image(call: Call) -> Tensor:
    """The image that the page got with its last answer."""
    pixels = call.json.get("pixels")
    are_bytes = isinstance(pixels, list) and all(type(p) is int and 0 <= p <= 255 for p in pixels)
    if not (pixels and are_bytes and len(pixels) == SIDE * SIDE):
        raise UserError(f"An image is a list of {SIDE * SIDE} whole numbers from 0 to 255.")
    return torch.tensor(pixels).reshape(1, SIDE, SIDE) / 255
