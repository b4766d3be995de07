"""What the Train tab's buttons do."""

import contextlib
import csv
import io

from mnist_app.custom.setup import BUILDER, Source
from mnist_app.data.dataset import BUILT_IN
from mnist_app.errors import UserError
from mnist_app.hosting.access import RUN
from mnist_app.hosting.training import STOPPED, plan
from mnist_app.runs import store
from mnist_app.sharing.formats import FORMATS
from mnist_app.training.request import TrainRequest
from mnist_app.ui.routes import Call
from mnist_app.ui.train import comparison
from mnist_app.ui.train.form import as_text, usual_recipe
from mnist_app.ui.train.setup import Setup

# For one image. Scoring 16,000 of those takes some 15 of a public job's seconds on two cores.
MAX_PUBLIC_OPERATIONS = 50_000_000
FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that begins so


def start(call: Call) -> None:
    site, setup = call.site, Setup.sent_with(call)
    requests = setup.requests()
    if site.public:
        site.visitors.check_room(call.shelf, len(requests))
        for request in requests.values():
            _check_fits(call, request)
    trainings = plan(requests, call.shelf, setup.text("name") or None, site.limits)
    site.trainings.start(call.shelf.home, trainings)


def stop(call: Call) -> None:
    call.site.trainings.stop(call.shelf.home, STOPPED)


def delete(call: Call) -> None:
    name, series = call.json.get("run"), call.site.trainings.latest.get(call.shelf.home)
    if series and not series.done and series.current.name == name:
        raise UserError(f"{name} is still training. Stop it first.")
    call.shelf.delete(name)


def export(call: Call) -> dict[str, str]:
    folder, kind = call.shelf.find(call.json.get("run")), str(call.json.get("format"))
    if kind not in FORMATS:
        raise UserError("Choose a format.")
    owner, with_drawings = str(call.shelf.home), call.json.get("with_drawings") is True
    key = call.site.downloads.export(folder, kind, owner, with_drawings)
    return {"path": f"download/{key}", "name": call.site.downloads.links[key].archive.name}


def settings(call: Call) -> dict[str, str]:
    """The set-up that repeats a run. It leaves out what is the default anyway."""
    folder = call.shelf.find(call.json.get("run"))
    run, itself = store.read(folder), RUN + folder.name
    typed = {"data": ",".join(run.data) if run.data.keys() <= BUILT_IN.keys() else itself}
    if run.parent:
        if not (parent := call.shelf.parent_of(run)):
            raise UserError(f"{folder.name} started from {run.parent}, which is gone.")
        typed["from"] = parent.name
    elif run.origin.get("model") == BUILDER:
        typed |= run.origin
    else:
        model = call.site.offered.models().get(name := run.origin.get("model", run.model))
        typed["model"] = name if model and _is_unchanged(model, call, folder.name) else itself
        defaults = Setup(call, typed).argument_defaults()
        typed |= {f"arg.{k}": text for k, text in run.arguments.items() if text != defaults.get(k)}
    if run.recipe:
        usual = usual_recipe(Setup(call, typed | {"optimizer": run.recipe.optimizer}))
        typed |= {k: as_text(value) for k, value in run.recipe if value != getattr(usual, k)}
    return typed


def table(call: Call) -> str:
    """Some runs, or all, as CSV."""
    names = comparison.chosen(call) or call.shelf.read_all()[0]
    rows = [{"Run": name, **comparison.facts(store.read(call.shelf.find(name)))} for name in names]
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(title for row in rows for title in row))
    writer.writeheader()
    for row in rows:
        writer.writerow({k: "'" * cell.startswith(FORMULA) + cell for k, cell in row.items()})
    return text.getvalue()


def _is_unchanged(model: Source, call: Call, run: str) -> bool:
    stored = store.blueprint_of(call.shelf.find(run))
    with contextlib.suppress(UserError):
        return model.blueprint(stored.arguments).files == stored.files
    return False


def _check_fits(call: Call, request: TrainRequest) -> None:
    """Refuse now what would only hold up the queue."""
    found = call.site.describe(object(), request.blueprint, len(request.dataset.classes)).result()
    for finding in found.checkup.errors:
        raise UserError(str(finding))
    if found.operations > MAX_PUBLIC_OPERATIONS:
        raise UserError(
            f"This model takes {found.operations / 1e6:,.0f} million operations an image, too many "
            f"to train and score in this server's {call.site.limits.seconds:.0f} seconds. The "
            f"limit is {MAX_PUBLIC_OPERATIONS // 10**6} million: use pooling or smaller layers."
        )
