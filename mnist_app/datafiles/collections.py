"""A person's own labelled drawings. A collection is one `.jsonl` stroke file."""

import errno
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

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


@dataclass(frozen=True)
class Entry:
    """One line of a collection."""

    line: bytes
    label: str | None = None  # None if someone has edited the line into nonsense

    @property
    def strokes(self) -> Strokes:
        return from_json(self.line)["strokes"]


@dataclass(frozen=True)
class Change:
    """Give a drawing a label or, with None, remove it. A new drawing comes with its strokes."""

    key: str
    label: str | None
    strokes: Strokes | None = None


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
        entries = {}
        for number, line in enumerate(filter(bytes.strip, lines)):
            try:
                drawing = from_json(line)
                key, entry = key_of(drawing["strokes"]), Entry(line, class_name(drawing["label"]))
            except (ValueError, TypeError, KeyError, UserError):
                key, entry = f"line-{number}", Entry(line)  # kept, for its owner to mend
            entries[f"{key}-{number}" if key in entries else key] = entry
        return entries

    def change(self, name: object, changes: Iterable[Change]) -> list[Change]:
        """Make all the changes or none, and return those that would undo them."""
        file = self._file(name)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock"):  # against another tab, or another server
                entries = self.entries(name)
                undo = [back for change in changes if (back := _apply(change, entries))]
                if undo:
                    self._write(file, list(entries.values()))
        except OSError as error:
            cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
            raise UserError(f"That was not saved: {cause}. The collection is unharmed.") from None
        return undo[::-1]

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


def _apply(change: Change, entries: dict[str, Entry]) -> Change | None:
    """Returns the opposite change, or None if this one changes nothing."""
    old = entries.get(change.key)
    if old is None:
        if change.label is None or change.strokes is None:  # another tab has removed it
            return None
        line = to_json({"label": change.label, "strokes": change.strokes})
        entries[change.key] = Entry(line, change.label)
        return Change(change.key, None)
    if old.label in (None, change.label):
        return None
    if change.label is None:
        del entries[change.key]
        return Change(change.key, old.label, old.strokes)
    line = to_json(from_json(old.line) | {"label": change.label})
    entries[change.key] = Entry(line, change.label)
    return Change(change.key, old.label)
