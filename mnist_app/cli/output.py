"""What commands print."""

import io
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from mnist_app.runs.record import Run

BULKY = {
    "format",
    "curves",
    "epochs",
    "health",
    "confusion",
    "mistakes",
    "probes",
}
_shown: set[str] = set()

# A Windows pipe has no emoji. Standard error escapes them already, and so does `json.dumps`.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")


@dataclass(frozen=True)
class Output:
    stream: TextIO
    as_json: bool

    def __call__(self, text: str, /, **fields: Any) -> None:
        print(json.dumps(fields) if self.as_json else text, file=self.stream, flush=True)


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show_notes(notes: Iterable[object], level: str = "note") -> None:
    """Each is shown once, though it is found early, kept in the run, and shared by a series."""
    for note in map(str, notes):
        if note not in _shown:
            _shown.add(note)
            warn(f"{level}: {note}")


def run_fields(name: str, run: "Run") -> dict[str, Any]:
    return {
        "run": name,
        **run.model_dump(mode="json", exclude={*BULKY, "process"}),
        "stopped": run.stopped,
        "in_training": run.in_training,
        "changes": [change._asdict() for change in run.changes],
        "diagnoses": [vars(diagnosis) for diagnosis in run.diagnoses],
    }
