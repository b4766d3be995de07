"""Save strokes in a visitor's collections. Each reply holds the changes that would undo it."""

import re
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool

from mnist_app.data.classes import MAX_CLASSES, class_name
from mnist_app.datafiles.collections import ABSENT, MAX_BYTES, MAX_DRAWINGS, Change, key_of
from mnist_app.errors import UserError
from mnist_app.hosting.workers import Result
from mnist_app.ink.drawing_files import drawings_in
from mnist_app.ink.strokes import to_pieces
from mnist_app.ui.routes import PageRequest

LARGE_BYTES = 100_000
SLACK = 2  # how much larger than its drawings, as we store them, a request may be
MAX_PROBLEMS = 3  # named, of an upload's bad lines


def class_names(request: PageRequest) -> dict[str, list[str]]:
    """The names in a `text`, which has commas between them. A comma can be a class too."""
    text = str(request.json.get("text"))
    typed = [name for name in re.split("[,\uff0c\u3001]", text) if name.strip()]
    if len(typed) > MAX_CLASSES:
        raise UserError(f"A collection holds up to {MAX_CLASSES} classes.")
    return {"labels": [class_name(name) for name in typed or [text]]}


async def change(request: PageRequest) -> dict[str, Any]:
    """Make a list of `changes`, or `empty` the collection or its class `label`."""
    return await _in_turn(request, _change)


async def upload(request: PageRequest) -> dict[str, Any]:
    """Add a file's drawings. A bad line is reported, and costs only itself."""
    return await _in_turn(request, _upload)


def undo_of(request: PageRequest) -> list[dict[str, Any]]:
    """What would undo a `change` whose reply was lost."""
    return request.site.undos.find(request.collections.folder, request.detail("change"))


async def _in_turn(request: PageRequest, work: Callable[[PageRequest], Result]) -> Result:
    """Parsed JSON takes many times its size in memory, so large requests go one at a time."""
    request.collections.check_room(len(request.body) // SLACK)
    if len(request.body) > LARGE_BYTES:
        async with request.site.workers.turn("dataset"):
            return await run_in_threadpool(work, request)
    return await run_in_threadpool(work, request)


def _change(request: PageRequest) -> dict[str, Any]:
    if request.json.get("empty"):
        entries, label = (
            request.collections.entries(request.detail("collection")),
            request.json.get("label"),
        )
        keys = [key for key, entry in entries.items() if label in (None, entry.label)]
        return _save(request, [Change(key, None) for key in keys])
    changes = request.json.get("changes")
    if not isinstance(changes, list) or len(changes) > MAX_DRAWINGS:
        raise UserError(f"Send a list of up to {MAX_DRAWINGS:,} changes.")
    return _save(request, [_checked(fields) for fields in changes])


def _upload(request: PageRequest) -> dict[str, Any]:
    changes, problems = [], []
    for count, drawing in enumerate(drawings_in(request.body), 1):
        if count > MAX_DRAWINGS:
            raise UserError(f"A collection holds up to {MAX_DRAWINGS:,} drawings.")
        try:
            if drawing.error:
                raise UserError(drawing.error)
            changes.append(_drawing(drawing.strokes, class_name(drawing.label)))
        except UserError as error:
            problems.append(f"Line {drawing.line}: {error}")
    found = {"read": len(changes), "bad": len(problems), "problems": problems[:MAX_PROBLEMS]}
    return _save(request, changes) | found


def _save(request: PageRequest, changes: list[Change]) -> dict[str, Any]:
    name = request.detail("collection")
    if request.site.public and any(change.strokes for change in changes):
        request.site.visitors.check_room_for_drawings(request.shelf, name)
    undo = request.collections.change(name, changes)
    request.site.undos.keep(request.collections.folder, request.detail("change"), undo)
    return {"undo": undo, "count": len(request.collections.entries(name))}


def _checked(fields: object) -> Change:
    if not isinstance(fields, dict) or "label" not in fields:
        raise UserError('A change needs a "label", and "strokes" or a "key".')
    label = None if fields["label"] is None else class_name(fields["label"])
    key, was = str(fields.get("key")), fields.get("was")
    if fields.get("strokes") is None:
        return Change(key, label, was=None if was is None else str(was))
    if fields.get("place") is not None:  # it comes back as it was, sound or not
        place, extras = fields["place"], fields.get("extras")
        if type(place) is not int or not 0 <= place <= MAX_BYTES or not isinstance(extras, dict):
            raise UserError('A drawing comes back with its "place" and its "extras".')
        others = {name: extras[name] for name in extras if name not in ("label", "strokes")}
        return Change(key, label, fields["strokes"], ABSENT, place, others)
    to_pieces(fields["strokes"])
    return _drawing(fields["strokes"], label)


def _drawing(strokes: Any, label: str | None) -> Change:
    if not any(strokes):
        raise UserError("The drawing has no ink.")
    return Change(key_of(strokes), label, strokes)
