"""What a run in training reports."""

from dataclasses import dataclass

from mnist_app.runs.record import Curves


@dataclass(frozen=True)
class Progress:
    fraction: float
    seconds_left: float | None
    curves: Curves
    epochs: int
    device: str
    scoring: bool = False
