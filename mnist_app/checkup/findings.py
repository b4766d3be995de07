"""What the check-up has to say."""

from dataclasses import dataclass
from typing import Literal

from mnist_app.findings import Place
from mnist_app.runs.classifier import Wiring

Explanation = tuple[Place, str]


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning", "note"]
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class Mistake(Exception):
    """Ends a check-up: the module cannot work until this line is changed."""

    def __init__(self, place: Place, message: str, wiring: Wiring | None = None):
        super().__init__(f"{place}: {message}")
        self.finding = Finding("error", place, message)
        self.wiring = wiring  # the input that got furthest, if none got through
