"""A person's own labelled drawings. A collection is one `.jsonl` stroke file."""

import errno
import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic_core import from_json, to_json

from mnist_app import paths
from mnist_app.data.classes import MAX_CLASSES, class_name
from mnist_app.errors import UserError
from mnist_app.ink.strokes import Strokes

NAME = re.compile(r"\w([\w .-]{0,78}\w)?")
SUFFIX = ".jsonl"
MAX_DRAWINGS = 10_000  # in one collection; each change rewrites its file
MAX_BYTES = 30_000_000
ABSENT = ""  # in place of the label of a drawing that is not in the collection


@dataclass(frozen=True)
class Entry:
    """One line of a collection."""

    line: bytes
    label: str | None  # None if someone has edited the line into nonsense
    place: int  # in the file, from 0

    @property
    def strokes(self) -> Strokes:
        return from_json(self.line)["strokes"]


@dataclass(frozen=True)
class Change:
    """Give a drawing a label or, with None, remove it. A new drawing comes with its strokes."""

    key: str
    label: str | None
    strokes: Strokes | None = None
    # The rest is for a change that takes another back.
    was: str | None = None  # the label that the other left; if that has changed since, it stays
    place: int | None = None  # of a drawing that comes back, ...
    extras: dict[str, Any] = field(default_factory=dict)  # ... with its line's other fields


def key_of(strokes: Strokes) -> str:
    """A drawing is known by its ink, so sending it twice keeps it once."""
    return hashlib.sha256(to_json(strokes)).hexdigest()[:20]


@dataclass(frozen=True)
class Collections:
    folder: Path
    room: int | None = None  # bytes for all of them together

    def names(self) -> list[str]:
        stems = (path.stem for path in self.folder.glob(f"*{SUFFIX}"))
        return sorted(filter(NAME.fullmatch, stems), key=str.casefold)

    def path(self, name: object) -> Path:
        """The file of a collection that exists."""
        if name not in self.names():
            raise UserError(f"There is no collection named {str(name)[:80]!r}.")
        return self._file(name)

    def entries(self, name: object) -> dict[str, Entry]:
        """By key, oldest first. A collection that was never saved is empty."""
        try:
            lines = self._file(name).read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        except FileNotFoundError:
            return {}
        keyed = []
        for place, line in enumerate(filter(bytes.strip, lines)):
            try:
                drawing = from_json(line)
                key, label = key_of(drawing["strokes"]), class_name(drawing["label"])
            except (ValueError, TypeError, KeyError, UserError):
                key, label = f"line-{place}", None  # kept, for its owner to mend
            keyed.append((key, Entry(line, label, place)))
        copies = Counter(key for key, _ in keyed)  # files that were joined can repeat a drawing
        return {key if copies[key] == 1 else f"{key}-{entry.place}": entry for key, entry in keyed}

    def change(self, name: object, changes: Iterable[Change]) -> list[Change]:
        """Make all the changes or none, and return those that would undo them."""
        file = self._file(name)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock"):  # against another tab, or another server
                before = self.entries(name)
                after = dict(before)
                for change in changes:
                    _apply(change, after)
                if after != before:
                    self._write(file, _lines_in_order(before, after))
        except OSError as error:
            cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
            raise UserError(f"That was not saved: {cause}. The collection is unharmed.") from None
        changed = [key for key in before | after if before.get(key) != after.get(key)]
        return [_opposite(key, before.get(key), after.get(key)) for key in changed]

    def check_room(self, size: int) -> None:
        if self.room is not None and size > self.room:
            raise UserError(f"You can keep only {self.room / 1e6:g} MB of drawings on this server.")

    def _file(self, name: object) -> Path:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise UserError(
                "A collection’s name is up to 80 letters and digits, with spaces, dots or dashes "
                "between them."
            )
        if paths.is_reserved(name) and name not in self.names():
            raise UserError(f"Windows keeps the name {name!r} for a device. Choose another.")
        return self.folder / f"{name}{SUFFIX}"

    def _write(self, file: Path, entries: list[Entry]) -> None:
        if not entries and not paths.is_reserved(file.name):  # Undo could not make that one again
            return file.unlink(missing_ok=True)
        data = b"".join(entry.line + b"\n" for entry in entries)
        growth = len(data) - (file.stat().st_size if file.exists() else 0)
        if growth > 0:
            self._check_limits(entries, len(data), growth)
        paths.overwrite(file, data)

    def _check_limits(self, entries: list[Entry], size: int, growth: int) -> None:
        if len(entries) > MAX_DRAWINGS or size > MAX_BYTES:
            raise UserError(
                f"A collection holds up to {MAX_DRAWINGS:,} drawings and {MAX_BYTES // 10**6} MB."
            )
        if len({entry.label for entry in entries} - {None}) > MAX_CLASSES:
            raise UserError(f"A collection holds up to {MAX_CLASSES} classes.")
        self.check_room(growth + sum(self._file(name).stat().st_size for name in self.names()))


def _apply(change: Change, entries: dict[str, Entry]) -> None:
    key, old = change.key, entries.get(change.key)
    label = None if change.label is None else class_name(change.label)
    if old is None:
        if label is not None and change.strokes is not None:  # else another tab has removed it
            line = to_json({"label": label, "strokes": change.strokes} | change.extras)
            entries[key] = Entry(line, label, sys.maxsize if change.place is None else change.place)
    elif old.label in (None, label) or change.was not in (None, old.label):
        return
    elif label is None:
        del entries[key]
    else:
        entries[key] = Entry(to_json(from_json(old.line) | {"label": label}), label, old.place)


def _opposite(key: str, old: Entry | None, new: Entry | None) -> Change:
    if old is None or new is not None:
        return Change(key, old.label if old else None, was=new.label if new else ABSENT)
    extras = from_json(old.line)
    strokes, _ = extras.pop("strokes"), extras.pop("label")
    # One of several copies must come back whichever of the others has its key by then.
    key = key if key == key_of(strokes) else f"copy-{key}"
    return Change(key, old.label, strokes, ABSENT, old.place, extras)


def _lines_in_order(before: dict[str, Entry], after: dict[str, Entry]) -> list[Entry]:
    lines = [after[key] for key in after if key in before]
    new = [after[key] for key in after if key not in before]
    for entry in sorted(new, key=lambda entry: entry.place):
        lines.insert(entry.place, entry)
    return lines
