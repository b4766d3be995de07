"""Save strokes in a visitor's collections. Each reply holds the changes that would undo it."""

from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool

from mnist_app.data.classes import class_name
from mnist_app.datafiles.collections import MAX_DRAWINGS, Change, key_of
from mnist_app.errors import UserError
from mnist_app.hosting.workers import Result
from mnist_app.ink.drawing_files import drawings_in
from mnist_app.ink.strokes import to_pieces
from mnist_app.ui.routes import Call

LARGE_BYTES = 100_000
SLACK = 2  # how much larger than its drawings, as we store them, a request may be
MAX_PROBLEMS = 3  # named, of an upload's bad lines


async def change(call: Call) -> dict[str, Any]:
    """Make a list of `changes`, or `empty` the collection or its class `label`."""
    return await _in_turn(call, _change)


async def upload(call: Call) -> dict[str, Any]:
    """Add a file's drawings. A bad line is reported, and costs only itself."""
    return await _in_turn(call, _upload)


async def _in_turn(call: Call, work: Callable[[Call], Result]) -> Result:
    """Parsed JSON takes many times its size in memory, so large requests go one at a time."""
    call.collections.check_room(len(call.body) // SLACK)
    if len(call.body) > LARGE_BYTES:
        async with call.site.workers.turn("dataset"):
            return await run_in_threadpool(work, call)
    return await run_in_threadpool(work, call)


def _change(call: Call) -> dict[str, Any]:
    if call.json.get("empty"):
        entries, label = call.collections.entries(call.detail("collection")), call.json.get("label")
        keys = [key for key, entry in entries.items() if label in (None, entry.label)]
        return _save(call, [Change(key, None) for key in keys])
    changes = call.json.get("changes")
    if not isinstance(changes, list) or len(changes) > MAX_DRAWINGS:
        raise UserError(f"Send a list of up to {MAX_DRAWINGS:,} changes.")
    return _save(call, [_checked(fields) for fields in changes])


def _upload(call: Call) -> dict[str, Any]:
    changes, problems = [], []
    for count, drawing in enumerate(drawings_in(call.body), 1):
        if count > MAX_DRAWINGS:
            raise UserError(f"A collection holds up to {MAX_DRAWINGS:,} drawings.")
        try:
            if drawing.error:
                raise UserError(drawing.error)
            changes.append(_drawing(drawing.strokes, class_name(drawing.label)))
        except UserError as error:
            problems.append(f"Line {drawing.line}: {error}")
    found = {"read": len(changes), "bad": len(problems), "problems": problems[:MAX_PROBLEMS]}
    return _save(call, changes) | found


def _save(call: Call, changes: list[Change]) -> dict[str, Any]:
    name = call.detail("collection")
    if call.site.public and any(change.strokes for change in changes):
        call.site.visitors.check_room_for_drawings(call.shelf, name)
    undo = call.collections.change(name, changes)
    return {"undo": undo, "count": len(call.collections.entries(name))}


def _checked(fields: object) -> Change:
    if not isinstance(fields, dict) or "label" not in fields:
        raise UserError('A change needs a "label", and "strokes" or a "key".')
    label = None if fields["label"] is None else class_name(fields["label"])
    if fields.get("strokes") is None:
        return Change(str(fields.get("key")), label)
    to_pieces(fields["strokes"])
    return _drawing(fields["strokes"], label)


def _drawing(strokes: Any, label: str | None) -> Change:
    if not any(strokes):
        raise UserError("The drawing has no ink.")
    return Change(key_of(strokes), label, strokes)
