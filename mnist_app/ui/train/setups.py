"""The Train tab's form as data.

The browser holds what was typed, as texts under the keys of a link: `model`, `data`, `from`,
`name`, `vary`, `values`, the recipe's settings, `arg.NAME` and `build.NAME`.
"""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from mnist_app.data.dataset import BUILT_IN
from mnist_app.errors import UserError
from mnist_app.hosting.access import RUN, Access
from mnist_app.hosting.tasks import Description
from mnist_app.runs import store
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.source import builder
from mnist_app.source.setup import BUILDER, Setup, make_requests, split_values
from mnist_app.training.request import TrainRequest

if TYPE_CHECKING:  # workers import this module, and should not wait for Gradio
    from mnist_app.ui.events import Caller

FROM = "from:"  # in the Model box, a run to fine-tune
MAX_FIELDS, MAX_TEXT_LENGTH = 100, 400
MAX_SHOWN = 6  # runs on one plot, and so values in a series

Typed = dict[str, str]


def checked(sent: object) -> Typed:
    pairs = list(sent.items())[:MAX_FIELDS] if isinstance(sent, dict) else []
    return {key: str(text).strip()[:MAX_TEXT_LENGTH] for key, text in pairs}


def model_of(typed: Typed, access: Access) -> str:
    if typed.get("from"):
        return FROM + typed["from"]
    name, offered = typed.get("model", ""), access.offered
    models = offered.models()
    return name if name in models else offered.renamed.get(name, name or offered.first())


def arguments_of(model: str, access: Access) -> dict[str, str]:
    """The constructor's arguments, with their defaults."""
    return {} if model.startswith(FROM) or model == BUILDER else access.model(model).defaults()


def variables(model: str, arguments: dict[str, str]) -> dict[str, str]:
    """The keys that apply to this model, with their titles."""
    titles = {name: setting.title for name, setting in SETTINGS.items()}
    if model == BUILDER:
        titles |= {f"build.{name}": title for name, title in builder.TITLES.items()}
    return titles | {f"arg.{name}": name for name in arguments}


def setup_of(typed: Typed, access: Access) -> Setup:
    """What was typed for another model stays in the browser, and is left out here."""
    model = model_of(typed, access)
    known, key = variables(model, arguments_of(model, access)), typed.get("vary")
    if key and key not in known:
        raise UserError(f"This model has no {key[:60]!r} to vary. Choose something else.")
    # In the builder, an empty field means no layers. Elsewhere it means the default.
    values = {k: v for k, v in typed.items() if k in known and (v or k.startswith("build."))}
    data = tuple(filter(None, map(str.strip, typed.get("data", "").split(","))))
    vary = {key: typed.get("values", "")} if key else {}
    return Setup(model, data, typed.get("from", ""), values, vary)


def requests_of(typed: Typed, access: Access) -> dict[str, TrainRequest]:
    setup = setup_of(typed, access)
    if any(len(split_values(*varied)) > MAX_SHOWN for varied in setup.vary.items()):
        raise UserError(f"Give up to {MAX_SHOWN} values here. The command line takes more.")
    return make_requests(setup, access)


async def described(
    typed: Typed, caller: "Caller", seconds: float
) -> tuple[list[TrainRequest], Description | None]:
    """What would be trained, and its module's check-up unless that takes over `seconds`."""
    requests = list((await to_thread.run_sync(requests_of, typed, caller.access)).values())
    first = requests[0]
    classes, frozen = len(first.dataset.classes), first.recipe.freeze
    found = await caller.site.description(caller.page, first.blueprint, classes, seconds, frozen)
    return requests, found


def usual_request(typed: Typed, access: Access) -> TrainRequest | None:
    """With the default recipe for this model, data and optimiser. None if there is a mistake."""
    kept = {k: v for k, v in typed.items() if k not in SETTINGS or k == "optimizer"}
    with contextlib.suppress(UserError):
        return make_requests(setup_of(kept | {"vary": ""}, access), access)[""]
    return None


def repeating(name: str, access: Access) -> Typed:
    """What to type to repeat a run. It leaves out what is the default anyway."""
    folder, itself = access.shelf.find(name), RUN + name
    run, stored = store.read(folder), store.blueprint_of(folder)
    typed = {"data": ",".join(run.data) if run.data.keys() <= BUILT_IN.keys() else itself}
    if run.parent:
        if not (parent := access.shelf.parent_of(run)):
            raise UserError(f"{name} started from {run.parent}, which is gone.")
        typed["from"] = parent.name
    elif run.origin.get("model") == BUILDER:
        typed |= run.origin
    else:
        typed["model"], model = itself, run.origin.get("model", run.model)
        with contextlib.suppress(UserError):
            if access.model(model).blueprint(stored.arguments).files == stored.files:
                typed["model"] = model
        defaults = arguments_of(typed["model"], access)
        typed |= {f"arg.{k}": text for k, text in run.arguments.items() if text != defaults.get(k)}
    if run.recipe:
        request = usual_request(typed, access)
        usual = request.recipe if request else Recipe()
        usual = usual.changed(optimizer=run.recipe.optimizer)
        typed |= {k: as_text(value) for k, value in run.recipe if value != getattr(usual, k)}
        typed["optimizer"] = run.recipe.optimizer
    return typed


def folder_of(about: object, access: Access) -> Path:
    """The run that a panel described when its button was pressed, and no newer one of that name."""
    if not isinstance(about, dict):
        raise UserError("Choose one run first.")
    folder = access.shelf.find(about.get("name"))
    if about.get("id") and store.read(folder).id != about["id"]:
        raise UserError(f"That run is gone, and another is now named {folder.name}.")
    return folder


def folders_of(everyone: object, access: Access) -> list[Path]:
    """The same for all the runs that were shown."""
    runs = everyone.get("runs") if isinstance(everyone, dict) else None
    if not runs or not isinstance(runs, list):
        raise UserError("Show a finished run first.")
    return [folder_of(about, access) for about in runs[:MAX_SHOWN]]


def runs_named(typed: Typed) -> list[str]:
    """The runs that the form takes its weights, its module or its data from."""
    borrowed = (typed.get(key, "") for key in ("model", "data"))
    names = [typed.get("from"), *(t.removeprefix(RUN) for t in borrowed if t.startswith(RUN))]
    return [name for name in names if name]


def as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)
