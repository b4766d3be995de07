"""Two of the report's still figures, for the page. A worker draws them."""

import base64
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import Run
from mnist_app.runs.shelf import shipped
from mnist_app.ui.train import setups

if TYPE_CHECKING:  # workers import this module, and should not wait for Gradio
    from matplotlib.figure import Figure

    from mnist_app.ui.events import Caller

SHAPE_A_BATCH = {"batch_size", "train_size", "seed", "styles", "style_share", "augment"}
KEPT = 32  # pictures of a batch: a whole class opens on the same one
WAIT_SECONDS = 5  # for the check-up, which has usually finished
IMAGE = Markup('<img class="figure" src="data:image/png;base64,{}" alt="{}">')
NOTE = Markup('<p class="muted">{}</p>')

_batches: dict[tuple, str] = {}


async def data_preview(caller: "Caller", view: Any) -> str:
    """A batch as the form's model would get it."""
    try:
        requests, found = await setups.described(
            setups.checked(view["setup"]), caller, WAIT_SECONDS
        )
        if not found or found.checkup.errors:
            return NOTE.format("It appears here once the check-up passes.")
        dataset, parent, wiring = requests[0].dataset, requests[0].parent, found.checkup.wiring
        recipe = Recipe(**requests[0].recipe.model_dump(include=SHAPE_A_BATCH))
        wiring = parent.run.wiring if parent else wiring  # which scales pixels as it always did
        key = (*dataset.sources, dataset.classes, dataset.own, recipe, wiring)
        draw = partial(_batch, dataset, recipe, wiring)
        picture = _batches.pop(key, None) or await _in_a_worker(caller, draw)
    except UserError as error:
        return NOTE.format(caller.site.wording(error))
    _batches[key] = picture
    for old in list(_batches)[:-KEPT]:
        del _batches[old]
    return picture


async def series_plot(caller: "Caller", everyone: Any) -> str:
    """The error of the runs that are shown, against the setting in which they differ."""
    try:
        runs = {f.name: store.read(f) for f in setups.folders_of(everyone, caller.access)}
    except UserError:  # one has been deleted since, and the page is about to hear of it
        return ""
    return await _in_a_worker(caller, partial(_against_setting, runs))


async def _in_a_worker(caller: "Caller", draw: Callable[[object], str]) -> str:
    """A worker gives its work a run. These need none, so they take one that is quick to load."""
    return await caller.site.workers.use("dataset", shipped()["MyModule"], draw)


def _batch(dataset: Dataset, recipe: Recipe, wiring: Wiring, _: object) -> str:
    from mnist_app.figures import data

    return _image(data.given(dataset, recipe, wiring))


def _against_setting(runs: dict[str, Run], _: object) -> str:
    from mnist_app.figures import series

    figure = series.against_setting(runs)
    return _image(figure) if figure else ""


def _image(figure: "Figure") -> str:
    from mnist_app.figures.paper import png

    return IMAGE.format(base64.b64encode(png(figure)).decode(), figure.get_suptitle())
