"""What the Train tab's buttons do."""

from typing import Any

from mnist_app.errors import UserError
from mnist_app.hosting.training import STOPPED, plan
from mnist_app.runs import store
from mnist_app.sharing.formats import FORMATS
from mnist_app.source import modules
from mnist_app.training.request import TrainRequest
from mnist_app.ui.events import Caller
from mnist_app.ui.train import setups, tables
from mnist_app.ui.train.setups import folder_of, folders_of

# For one image. Scoring 16,000 of those takes some 15 of a public job's seconds on two cores.
MAX_PUBLIC_OPERATIONS = 50_000_000
NOT_SAVED = "The editor’s text is not the saved one, so nothing was trained. Look, and try again."


def start(caller: Caller, sent: Any) -> str:
    """Returns why it did not start, or "".

    `sent` has the `setup`, the editor's `version`, and the `ids` of the runs that the page knows.
    """
    site, access, sent = caller.site, caller.access, sent if isinstance(sent, dict) else {}
    typed = setups.checked(sent.get("setup"))
    try:
        module = access.models().get(setups.model_of(typed, access))
        is_own = isinstance(module, modules.Module)
        version = modules.version(module.text) if isinstance(module, modules.Module) else None
        if sent.get("isUnsaved") or (is_own and sent.get("version") not in (None, version)):
            raise UserError(NOT_SAVED)
        ids = sent["ids"] if isinstance(sent.get("ids"), dict) else {}
        for name in setups.runs_named(typed):
            folder_of({"name": name, "id": ids.get(name)}, access)
        requests = setups.requests_of(typed, access)
        series = site.trainings.latest.get(access.shelf.home)
        if series and not series.done and series.asked == (typed, version):
            return ""  # a second press
        if site.public:
            site.visitors.check_room(access.shelf, len(requests))
            for request in requests.values():
                _check_fits(caller, request)
        trainings = plan(requests, access.shelf, typed.get("name") or None, site.limits)
        site.trainings.start(access.shelf.home, trainings, asked=(typed, version))
    except UserError as error:
        return site.wording(error)
    return ""


def stop(caller: Caller) -> None:
    caller.site.trainings.stop(caller.access.shelf.home, STOPPED)


def delete(caller: Caller, about: Any) -> None:
    if about:  # or else the person thought better of it
        caller.access.shelf.delete(folder_of(about, caller.access).name)


def export(caller: Caller, about: Any, kind: Any, with_examples: Any) -> dict[str, str]:
    if str(kind) not in FORMATS:
        raise UserError("Choose a format.")
    folder, owner = folder_of(about, caller.access), str(caller.access.shelf.home)
    return _link(caller, caller.site.downloads.export(folder, kind, owner, with_examples is True))


def report(caller: Caller, everyone: Any) -> dict[str, str]:
    folders, owner = folders_of(everyone, caller.access), str(caller.access.shelf.home)
    return _link(caller, caller.site.downloads.report(folders, owner))


def use_settings(caller: Caller, about: Any) -> dict[str, Any]:
    return {"setup": setups.repeating(folder_of(about, caller.access).name, caller.access)}


def try_advice(caller: Caller, about: Any) -> dict[str, Any]:
    diagnoses = store.read(folder_of(about, caller.access)).diagnoses
    advice = {key: text for found in diagnoses for key, text in found.settings.items()}
    return {"setup": use_settings(caller, about)["setup"] | advice, "start": True}


def runs_csv(caller: Caller) -> dict[str, str]:
    runs, _ = caller.access.shelf.read_all()
    return {"name": "all-runs.csv", "text": tables.as_csv(tables.everything(runs))}


def comparison_csv(caller: Caller, everyone: Any) -> dict[str, str]:
    runs = {folder.name: store.read(folder) for folder in folders_of(everyone, caller.access)}
    name = f"{next(iter(runs))}-and-{len(runs) - 1}-more.csv"
    return {"name": name, "text": tables.as_csv(tables.everything(runs))}


def _link(caller: Caller, key: str) -> dict[str, str]:
    """The page downloads it at once, so no link is left to go stale."""
    return {"route": f"download/{key}", "name": caller.site.downloads.links[key].archive.name}


def _check_fits(caller: Caller, request: TrainRequest) -> None:
    """Refuse now what would only hold up the queue."""
    site, classes = caller.site, len(request.dataset.classes)
    found = site.describe((caller.token, "start"), request.blueprint, classes).result()
    if found is None:
        raise UserError("Train was pressed again meanwhile.")
    for finding in found.checkup.errors:
        raise UserError(str(finding))
    if found.operations > MAX_PUBLIC_OPERATIONS:
        raise UserError(
            f"This model takes {found.operations / 1e6:,.0f} million operations an image, too many "
            f"to train and score in this server's {site.limits.seconds:.0f} seconds. The "
            f"limit is {MAX_PUBLIC_OPERATIONS // 10**6} million: use pooling or smaller layers."
        )
