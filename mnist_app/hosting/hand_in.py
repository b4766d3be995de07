"""Runs that students hand in to their teacher. Each is a whole run, with who sent it and a note."""

import contextlib
import re
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import safetensors
from pydantic import BaseModel, ValidationError

from mnist_app.errors import UserError
from mnist_app.runs import saving, store
from mnist_app.runs.record import Run
from mnist_app.runs.shelf import Shelf, folders_in

SLIP = "hand-in.json"
MAX_RUNS, MAX_EACH, MAX_BYTES = 1000, 10, 2 * 10**9
MAX_NAME_LENGTH, MAX_NOTE_LENGTH = 60, 500


class Slip(BaseModel):
    student: str
    note: str
    handed_in: datetime
    visitor: str  # tells two students of one name apart; their token cannot be had from it
    run_id: str


@dataclass(frozen=True)
class HandIn:
    """What the teacher sees of one. A damaged one has a problem in place of its run."""

    name: str  # of its folder
    slip: Slip | None
    run: Run | None = None
    problem: str = ""

    @property
    def student(self) -> str:
        return self.slip.student if self.slip else self.name


class HandIns:
    def __init__(self, folder: Path):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"{folder} cannot take hand-ins: {error.strerror}.") from None
        self.folder, self.lock = folder.absolute(), threading.Lock()

    def slips(self) -> dict[str, Slip]:
        """By the name of each run's folder."""
        found = {}
        for name, folder in folders_in(self.folder).items():
            with contextlib.suppress(OSError, ValidationError):  # something else of the teacher's
                found[name] = Slip.model_validate_json((folder / SLIP).read_bytes())
        return found

    def folders(self) -> dict[str, Path]:
        return {name: self.folder / name for name in self.slips()}

    def read_all(self) -> list[HandIn]:
        """In the order of the students' names. Executes nothing."""
        slips = self.slips()
        found = [
            _read(folder, slips.get(name))
            for name, folder in folders_in(self.folder).items()
            if (folder / SLIP).exists() or (folder / store.RECORD).exists()
        ]
        return sorted(found, key=lambda one: one.student.casefold())

    def sent_from(self, shelf: Shelf) -> set[str]:
        """The ids of the runs that this visitor has handed in."""
        return {slip.run_id for slip in self.slips().values() if slip.visitor == _visitor(shelf)}

    def add(self, shelf: Shelf, run_folder: Path, student: str, note: str) -> None:
        student, note = " ".join(student.split()), " ".join(note.split())
        if not 0 < len(student) <= MAX_NAME_LENGTH:
            raise UserError(f"Type your name, in up to {MAX_NAME_LENGTH} characters.")
        if len(note) > MAX_NOTE_LENGTH:
            raise UserError(f"The note may have {MAX_NOTE_LENGTH} characters.")
        run, visitor = store.read(run_folder), _visitor(shelf)
        if run_folder.parent != shelf.home or not run.scored:
            raise UserError("Hand in a finished run that you trained here.")
        now = datetime.now(UTC)
        slip = Slip(student=student, note=note, handed_in=now, visitor=visitor, run_id=run.id)
        files = store.contents(run_folder, with_drawings=True)
        with self.lock:
            self._check_room(slip, sum(map(len, files.values())))
            # A number at the end keeps namesakes apart, and "con" is no name on Windows.
            stem = re.sub(r"\W+", "-", f"{student[:25]} {run_folder.name[:24]}").strip("-")
            folder = self.folder / Shelf(self.folder, shelf.shared).free_name(stem)
            try:
                saving.write(folder, files | {SLIP: slip.model_dump_json().encode()})
            except OSError as error:
                raise UserError(f"It was not handed in: {error.strerror}.") from None

    def _check_room(self, slip: Slip, size: int) -> None:
        slips = self.slips()
        theirs = [other for other in slips.values() if other.visitor == slip.visitor]
        if any(other.run_id == slip.run_id for other in theirs):
            raise UserError("You have already handed in this run.")
        if len(theirs) >= MAX_EACH:
            raise UserError(f"You can hand in {MAX_EACH} runs.")
        used = sum(
            file.stat().st_size for name in slips for file in (self.folder / name).rglob("*")
        )
        if len(slips) >= MAX_RUNS or used + size > MAX_BYTES:
            raise UserError("The hand-in folder is full. Tell your teacher.")


def _visitor(shelf: Shelf) -> str:
    return shelf.home.parent.name[:12]


def _read(folder: Path, slip: Slip | None) -> HandIn:
    if slip is None:
        return HandIn(folder.name, None, problem=f"It is damaged: its {SLIP} is unreadable.")
    try:
        run = store.read(folder)
        if not store.blueprint_of(folder).files:
            raise UserError("It is damaged: its source is missing.")
        for file in {folder / store.WEIGHTS, *folder.glob(store.EXAMPLES)}:
            safetensors.safe_open(file, "pt")  # reads the header, which knows the file's size
    except UserError as error:
        return HandIn(folder.name, slip, problem=str(error))
    except (OSError, safetensors.SafetensorError):
        return HandIn(folder.name, slip, problem=f"It is damaged: its {file.name} does not load.")
    return HandIn(folder.name, slip, run)
