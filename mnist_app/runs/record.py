"""What a run's `run.json` holds."""

from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from mnist_app.runs.recipe import Recipe

FORMAT = 1


class Point(NamedTuple):
    epoch: float
    loss: float
    accuracy: float


class Curves(BaseModel):
    training: list[Point] = []
    validation: list[Point] = []


class Mistake(NamedTuple):
    image: int  # its index in MNIST's test set
    label: int
    guess: int
    confidence: float


class Run(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: int = FORMAT
    created: datetime
    model: str  # the class
    main: str  # the module in `source/` that defines it
    arguments: dict[str, str]
    input_shape: tuple[int, ...]
    parameters: int
    recipe: Recipe
    device: str
    stopped: bool
    train_seconds: float
    temperature: float = Field(gt=0)
    threshold: float
    validation_accuracy: float
    test_accuracy: float
    report: dict[str, dict[str, float]]  # scikit-learn's classification report, row by row
    confusion: list[list[int]]  # [label][guess]
    mistakes: list[Mistake]
    curves: Curves
