"""The module's source: what the editor shows, what becomes of an edit, and its check-up."""

import contextlib
import re
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from mnist_app.errors import UserError
from mnist_app.hosting.tasks import Description
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.source import modules
from mnist_app.source.catalog import Model, models_in
from mnist_app.source.setup import BUILDER
from mnist_app.training.request import TrainRequest
from mnist_app.ui.events import Caller
from mnist_app.ui.train import setups
from mnist_app.ui.train.setups import FROM, Typed

WAIT_SECONDS = 1.5  # for a check-up; then the page asks again, perhaps about newer text
NO_KEY = "To edit, open the address that mnist-app printed. It holds your key."
PUBLIC = "This server is public, so the source is read-only. Run mnist-app yourself to edit it."
COPIED = "{} was changed elsewhere, so your text is now in a file of its own."


def source(caller: Caller, typed: Typed) -> dict[str, Any]:
    """What the editor shows for the chosen model."""
    model = setups.model_of(typed, caller.access)
    file, files = _files(caller, typed, model)
    text, can_edit = files.get(file, ""), caller.site.may_edit(caller.key)
    if not can_edit:
        remark = PUBLIC if caller.site.public else NO_KEY
    elif model.startswith(modules.MODULE):
        remark = f"Saved as {modules.folder() / file}"
    else:
        remark = "Change anything. Your version is saved as a file of its own."
    shown = {"model": model, "file": file, "text": text, "version": modules.version(text)}
    return shown | {"canEdit": can_edit, "remark": remark}


def save(caller: Caller, draft: Any) -> dict[str, Any]:
    """The only handler that takes code. `draft` has `text`, and the `source` that it began as."""
    if not draft:  # an earlier request has saved it
        return {}
    began = draft["source"]
    text, model, stem = str(draft["text"]), str(began["model"]), Path(began["file"]).stem
    try:
        if not caller.site.may_edit(caller.key):
            raise UserError(NO_KEY)
        if model.startswith(modules.MODULE):
            name = modules.save(text, stem, over=str(began["version"]))
        else:
            typed = {"from": model[len(FROM) :]} if model.startswith(FROM) else {"model": model}
            file, files = _files(caller, typed, model)
            name = modules.save(text, stem, beside={p: t for p, t in files.items() if p != file})
    except UserError as error:
        return {"began": model, "error": f"Not saved, but kept in this browser. {error}"}
    saved = source(caller, {"model": name}) | {"text": text, "version": modules.version(text)}
    is_copy = model.startswith(modules.MODULE) and name != model
    return {"source": saved, "began": model, "copied": is_copy and COPIED.format(began["file"])}


async def check(caller: Caller, typed: Typed) -> tuple[str, Description | None, bool]:
    """What to say about the set-up, the model's description, and whether more is to come."""
    site = caller.site
    try:
        requests, found = await setups.described(typed, caller, WAIT_SECONDS)
        if not found:
            return notice("Checking the module…", "muted"), None, True
    except UserError as error:
        return notice(site.wording(error), "error"), None, False

    said = [notice(site.wording(finding), finding.level) for finding in found.checkup.findings]
    if not found.checkup.errors:
        said += _failures(caller, requests) or [notice("✓ The check-up passed.", "muted")]
    return "".join(said), found, False


def notice(text: object, level: str = "note", title: str = "") -> str:
    """HTML in which the text stays text, and `backticks` show as code."""
    words = Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
    if level == "muted":
        return Markup('<p class="muted">{}</p>').format(words)
    heading = title or level.capitalize()
    return Markup('<p class="notice {}"><b>{}:</b> {}</p>').format(level, heading, words)


def _failures(caller: Caller, requests: list[TrainRequest]) -> list[str]:
    """What went wrong in the last training, for as long as the form would train the same."""
    series = caller.site.trainings.latest.get(caller.access.shelf.home)
    now = [(r.blueprint, r.recipe, r.dataset.sources) for r in requests]
    return [
        notice(caller.site.wording(one.error), "error", one.name)
        for one in (series.trainings if series else [])
        if one.error
        and (one.request.blueprint, one.request.recipe, one.request.dataset.sources) in now
    ]


def _files(caller: Caller, typed: Typed, model: str) -> tuple[str, dict[str, str]]:
    """The name of the model's file, and the text of that and of the others that it imports."""
    access, chosen = caller.access, caller.access.models().get(model)
    if isinstance(chosen, modules.Module):
        return chosen.path.name, {chosen.path.name: chosen.text}
    file, files = "", {}
    with contextlib.suppress(UserError):  # the check-up says why
        blueprint: Blueprint | None
        if model.startswith(FROM):
            blueprint = store.blueprint_of(access.shelf.find(typed["from"]))
        elif model == BUILDER:
            request = setups.usual_request(typed, access)
            blueprint = request.blueprint if request else None
        else:
            blueprint = access.model(model).blueprint()
        if blueprint:
            file, files = blueprint.main.replace(".", "/") + ".py", dict(blueprint.files)
    # The check-up names the lines of the file itself. But that may hold more than is for visitors.
    is_file = isinstance(chosen, Model) and chosen.path.suffix == ".py"
    if (
        isinstance(chosen, Model)
        and is_file
        and (chosen.built_in or caller.site.may_edit(caller.key))
    ):
        with contextlib.suppress(UserError, OSError):
            if not files or len(models_in(chosen.path)) == 1:
                file = file or chosen.path.name
                files[file] = modules.Module(chosen.path).text
    return file, files
