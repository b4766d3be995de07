"""What commands print."""

import json
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from mnist_app.runs.record import Run

BULKY = {"format", "curves", "health", "confusion", "mistakes", "probes", "changes", "diagnoses"}


@dataclass(frozen=True)
class Output:
    stream: TextIO
    as_json: bool

    def __call__(self, text: str, /, **fields: Any) -> None:
        print(json.dumps(fields) if self.as_json else text, file=self.stream, flush=True)


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run_fields(name: str, run: "Run") -> dict[str, Any]:
    return {
        "run": name,
        **run.model_dump(mode="json", exclude=BULKY),
        "stopped": run.stopped,
        "changes": [change._asdict() for change in run.changes],
        "diagnoses": [diagnosis._asdict() for diagnosis in run.diagnoses],
    }
