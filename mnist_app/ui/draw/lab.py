"""Look inside, Break it's plots, and samples of a run's own data."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.reading import answer, evaluation
from mnist_app.reading.feature_map import features
from mnist_app.reading.inside import look_inside
from mnist_app.runs import store
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.record import pixels_of
from mnist_app.ui.draw import images, inside_view, neighbours
from mnist_app.ui.draw.models import LIVE, Models
from mnist_app.ui.draw.neighbours import Neighbours
from mnist_app.ui.routes import PageRequest

if TYPE_CHECKING:  # workers import this module, and should not wait for Gradio
    from mnist_app.ui.events import Caller

MAPS_KEPT = 8


@dataclass(frozen=True)
class Lab:
    models: Models
    # Kept here and not in the workers, or each of those would make its own.
    found: dict[object, asyncio.Task[Neighbours]] = field(default_factory=dict)

    async def inside(self, request: PageRequest) -> tuple[str, str]:
        """The layers, and the exhibits beside them."""
        run, image = request.detail("run"), images.from_page(request.json.get("pixels"))
        folder = self.models.folder(request, run)
        work = partial(_inside, folder.name if folder else LIVE, image)
        return await self.models.use(request, run, "inside", work)

    async def alike(self, request: PageRequest) -> dict[str, Any]:
        """The map, unless the page has it; an image's place on it; and the examples most alike."""
        run, pixels = request.detail("run"), request.json.get("pixels")
        known = await self._neighbours(request, run)
        reply: dict[str, Any] = {} if request.json.get("hasMap") else {"map": known.map_html}
        if pixels is None:
            return reply
        work = partial(_features, images.from_page(pixels))
        vector = await self.models.use(request, run, "dataset", work)
        return reply | {"place": known.place(vector), "alike": known.most_alike(vector)}

    async def sample(self, request: PageRequest) -> dict[str, str]:
        """The test image of a `number`, or with `any`, some image for each number."""
        run, number = request.detail("run"), request.json.get("number")
        if type(number) is not int:
            raise UserError("An image’s number must be a whole number.")
        folder, is_any = self.models.folder(request, run), bool(request.json.get("any"))
        return await self.models.use(
            request, run, "dataset", partial(_sample, folder, number, is_any)
        )

    async def robustness(self, caller: "Caller", model: dict[str, Any]) -> dict[str, Any]:
        """`model` is one of `Models.listing`."""
        try:
            work = partial(_robustness, self.models.folder(caller, model["id"]))
            curves = await self.models.use(caller, model["id"], "dataset", work)
        except UserError as error:
            return {"version": model["version"], "problem": caller.site.wording(error)}
        return {"version": model["version"], "curves": curves}

    async def _neighbours(self, request: PageRequest, run: str) -> Neighbours:
        folder = self.models.folder(request, run)
        key = folder and (folder, store.read(folder).id, store.read(folder).scored)
        task = self.found.pop(key, None)
        if task is None or (task.done() and task.exception()):
            work = partial(neighbours.find, folder)
            task = asyncio.create_task(self.models.use(request, run, "dataset", work))
        self.found[key] = task  # the last used is the last to go
        for old in list(self.found)[:-MAPS_KEPT]:
            del self.found[old]
        return await asyncio.shield(task)


def _inside(run: str, image: Tensor, model: Predictor) -> tuple[str, str]:
    calibrated = answer.predict(model, image[None])[0]  # also explains a failing module
    return inside_view.page(look_inside(model, image), image, calibrated, model, run)


def _features(image: Tensor, model: Predictor) -> Tensor:
    return features(model.classifier, image[None])


def _sample(folder: Path | None, number: int, is_any: bool, model: Predictor) -> dict[str, str]:
    data = neighbours.examples_of(folder, model)
    split = data.test
    if is_any:  # one that the run was not trained on, if it has any
        split = split or data.validation or data.train
        number %= len(split)
    elif not split:
        raise UserError("This run has no test images.")
    elif not 0 <= number < len(split):
        raise UserError(f"Its test images have the numbers 0 to {len(split) - 1}.")
    return {"pixels": pixels_of(split.images[number]), "label": data.classes[split.labels[number]]}


def _robustness(folder: Path | None, model: Predictor) -> dict[str, Any]:
    if folder is None:
        raise UserError("Only saved runs are plotted.")
    return evaluation.robustness(folder)
