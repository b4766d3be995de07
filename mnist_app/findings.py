"""What is wrong with a module, a loop or a run, whoever saw it."""

from dataclasses import dataclass, field
from typing import Literal

Level = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Place:
    """A line in the learner's own file, or in a cell of their notebook."""

    file: str
    line: int  # 0 for a live model's layer, which `file` then names
    cell: int | None = None
    code: str = field(default="", compare=False)  # the text of that line, if it is running

    def __str__(self) -> str:
        if not self.file:  # a running notebook's cells have no name
            return f"Line {self.line}" if self.line else ""
        cell = f", cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}, line {self.line}" if self.line else self.file


@dataclass(frozen=True)
class Finding:
    kind: str  # such as "no-zero-grad"
    message: str  # the evidence, and then the fix
    level: Level = "warning"
    file: str = ""  # "" in a running notebook, or if no line is to blame
    line: int = 0
    cell: int | None = None
    code: str = ""  # the text of that line, where the learner cannot see it beside the message
    settings: dict[str, str] = field(default_factory=dict)  # to try, if the recipe can mend it

    @classmethod
    def at(cls, place: Place, kind: str, message: str, level: Level = "warning") -> "Finding":
        return cls(kind, message, level, place.file, place.line, place.cell, place.code)

    @property
    def place(self) -> Place:
        return Place(self.file, self.line, self.cell, self.code)

    def __str__(self) -> str:
        place, code = str(self.place), f", `{self.code}`" if self.code else ""
        return f"{place}{code}: {self.message}" if place else self.message
