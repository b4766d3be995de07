"""Look inside, Break it's plots, and samples of a run's own data."""

from dataclasses import dataclass
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from mnist_app.data.dataset import Dataset, Split
from mnist_app.errors import UserError
from mnist_app.reading import answer, evaluation
from mnist_app.reading.feature_map import features
from mnist_app.reading.inside import look_inside
from mnist_app.runs import store
from mnist_app.runs.classifier import SIDE, Predictor
from mnist_app.ui.draw import images, inside_view
from mnist_app.ui.draw.models import Models
from mnist_app.ui.routes import PageRequest
from mnist_app.ui.views import render

if TYPE_CHECKING:  # workers import this module, and should not wait for Gradio
    from mnist_app.ui.events import Caller

MAX_SEARCHED = 3000  # training examples, evenly spread
MAX_ALIKE = 8


@dataclass(frozen=True)
class Index:
    """Training examples, and what one model makes of them."""

    examples: Split
    features: Tensor
    out_of: int


_indexes: WeakKeyDictionary[Predictor, Index] = WeakKeyDictionary()  # each goes with its model


@dataclass(frozen=True)
class Lab:
    models: Models

    async def inside(self, caller: "Caller", run: str, pixels: object) -> tuple[str, str]:
        """The layers, and the exhibits beside them."""
        if pixels is None:
            return "", _note("Draw something, or press Sample.")
        try:
            work = partial(_inside, str(run), _image(pixels))
            return await self.models.use(caller, run, "inside", work)
        except UserError as error:
            return "", _note(f"{run}: {caller.site.wording(error)}")

    async def alike(self, caller: "Caller", run: str, pixels: object) -> str:
        if pixels is None:
            return ""
        try:
            work = partial(_alike, self.models.folder(caller, run), _image(pixels)[None])
            return await self.models.use(caller, run, "dataset", work)
        except UserError as error:
            return _note(caller.site.wording(error))

    async def sample(self, request: PageRequest) -> dict[str, str]:
        run, number = request.detail("run"), request.json.get("number")
        if type(number) is not int:
            raise UserError("A sample’s number must be a whole number.")
        work = partial(_sample, self.models.folder(request, run), number)
        return await self.models.use(request, run, "dataset", work)

    async def robustness(self, caller: "Caller", model: dict[str, Any]) -> dict[str, Any]:
        """`model` is one of `Models.listing`."""
        try:
            work = partial(_robustness, self.models.folder(caller, model["name"]))
            curves = await self.models.use(caller, model["name"], "dataset", work)
        except UserError as error:
            return {"id": model["id"], "problem": caller.site.wording(error)}
        return {"id": model["id"], "curves": curves}


def _note(text: str) -> str:
    return f'<p class="muted">{escape(text)}</p>'


def _inside(run: str, image: Tensor, model: Predictor) -> tuple[str, str]:
    calibrated = answer.predict(model, image[None])[0]  # also explains a failing module
    return inside_view.page(look_inside(model, image), image, calibrated, model, run)


def _alike(folder: Path | None, image: Tensor, model: Predictor) -> str:
    answer.predict(model, image)
    if model not in _indexes:
        train = _dataset(folder).train
        some = train[torch.linspace(0, len(train) - 1, min(len(train), MAX_SEARCHED)).long()]
        vectors = features(model.classifier, some.images / 255)
        _indexes[model] = Index(some, vectors, len(train))
    index = _indexes[model]
    likeness = index.features @ features(model.classifier, image)[0]
    nearest = likeness.topk(min(MAX_ALIKE, len(likeness))).indices
    examples = [_example(index.examples, int(i), model) for i in nearest]
    return render("draw/alike.html", examples=examples, searched=len(likeness), out_of=index.out_of)


def _sample(folder: Path | None, number: int, model: Predictor) -> dict[str, str]:
    """An image that the run was not trained on, if it has any."""
    data = _dataset(folder)
    split = data.test or data.validation or data.train
    return _example(split, number % len(split), model)


def _robustness(folder: Path | None, model: Predictor) -> dict[str, Any]:
    if folder is None:
        raise UserError("Only saved runs are plotted.")
    return evaluation.robustness(folder)


def _dataset(folder: Path | None) -> Dataset:
    """A live model has no folder, and reads digits. A published run has no own examples."""
    data = store.dataset_of(folder) if folder else Dataset()
    if not data.size("train"):
        raise UserError("This run was shared without its examples.")
    return data


def _example(split: Split, index: int, model: Predictor) -> dict[str, str]:
    return {"url": images.grey(split.images[index]), "label": model.classes[split.labels[index]]}


def _image(pixels: Any) -> Tensor:
    """The image that the page got with its last answer."""
    are_bytes = isinstance(pixels, list) and all(type(p) is int and 0 <= p <= 255 for p in pixels)
    if not (pixels and are_bytes and len(pixels) == SIDE * SIDE):
        raise UserError(f"An image is a list of {SIDE * SIDE} whole numbers from 0 to 255.")
    return torch.tensor(pixels).reshape(1, SIDE, SIDE) / 255
