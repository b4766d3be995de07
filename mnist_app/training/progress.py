"""What a run in training reports."""

from dataclasses import dataclass, field
from typing import Any

from mnist_app.runs.record import Curves, LayerHealth


@dataclass(frozen=True)
class Progress:
    stage: str  # "Downloading", "Preparing", "Training" or "Scoring"
    fraction: float = 0
    seconds_left: float | None = None
    device: str = "cpu"
    curves: Curves = field(default_factory=Curves)
    health: list[LayerHealth] = field(default_factory=list)
    kept_as: str | None = None  # the run's name, once a copy of it is on disk
    run_id: str = ""
    peek: dict[str, Any] | None = None  # a few images with its guesses, and its first weights
