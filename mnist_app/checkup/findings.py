"""How a check-up ends at its first error."""

from mnist_app.findings import Finding, Place
from mnist_app.runs.classifier import Wiring

Explanation = tuple[Place, str]


class Mistake(Exception):
    """The module cannot work until this line is changed."""

    def __init__(self, kind: str, place: Place, message: str, wiring: Wiring | None = None):
        self.finding = Finding.at(place, kind, message, "error")
        self.wiring = wiring  # the input that got furthest, if none got through
        super().__init__(str(self.finding))
