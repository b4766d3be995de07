"""What a run's `run.json` holds. A change here needs a new format, and a step in `migrations`."""

import base64
import uuid
from datetime import datetime
from typing import Annotated, NamedTuple

import psutil
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from mnist_app.findings import Finding
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe

FORMAT = 4


class Point(NamedTuple):
    epoch: float
    loss: float
    accuracy: float | None  # None if a watched loop never showed its labels


class Curves(BaseModel):
    training: list[Point] = []
    validation: list[Point] = []
    test: list[Point] = []  # only a watched loop has these: ours sees the test images once


class Epoch(BaseModel):
    """What a script prints after an epoch. Whatever was not measured is None."""

    epoch: float  # from 1; a fraction if training ended within it
    training_loss: float | None = None  # these two are means over its batches, as it learnt
    training_accuracy: float | None = None
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    validation_count: int | None = None  # images behind those two
    test_loss: float | None = None
    test_accuracy: float | None = None
    test_count: int | None = None


class Vitals(NamedTuple):
    """One layer at one moment of training."""

    epoch: float
    gradient: float  # its root mean square
    update: float  # how far one step moved the weights, relative to their size
    idle: float  # the share of its units that are dead or saturated


class LayerHealth(BaseModel):
    name: str
    activation: str | None = None  # the one that follows it, if that can leave units idle
    vitals: list[Vitals] = []
    moved: float = 0  # how far its weights are from where they began, relative to their size
    began_alike: bool = False  # whether all its units had the same weights at first ...
    alike: bool = False  # ... and still have


class Answer(NamedTuple):
    """What the model made of one image."""

    pixels: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/]{1046}==$")]  # 784 bytes, in Base64
    label: int | None
    guess: int
    confidence: float
    own: bool = False  # a person's own example, which sharing must leave out

    @property
    def image(self) -> Tensor:  # (1, 28, 28) bytes
        return torch.tensor([*base64.b64decode(self.pixels)], dtype=torch.uint8).view(1, 28, 28)


def pixels_of(image: Tensor) -> str:
    return base64.b64encode(image.numpy().tobytes()).decode()


class Change(NamedTuple):
    """Accuracy on some images, before and after fine-tuning."""

    on: str
    size: int
    before: float
    after: float


class Watched(BaseModel):
    """What was seen of the learner's own loop."""

    recipe: Recipe  # only its epochs, rate, batch size, optimiser and number of images are known
    steps: int
    validation_count: int  # examples behind the last point of the validation curve
    mistakes: list[str]  # their kinds; the run's notes explain them


class Process(NamedTuple):
    pid: int
    started: float  # a pid is used again, so this is checked too

    @classmethod
    def current(cls) -> "Process":
        process = psutil.Process()
        return cls(process.pid, process.create_time())

    def is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 2  # the clock may be corrected
            return same and process.status() != psutil.STATUS_ZOMBIE
        except (psutil.Error, ValueError):
            return False


class Run(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # The model
    format: int = FORMAT
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)  # names are used again; this is not
    created: datetime
    model: str  # the class, or the function that builds it
    main: str  # the module in `source/` that defines it
    arguments: dict[str, str]
    origin: dict[str, str] = {}  # how it was chosen: its name in the list, and the builder's fields
    parameters: int
    wiring: Wiring
    classes: tuple[str, ...]
    ink: bool = True

    # Its training
    data: dict[str, int]  # each source's name and size
    recipe: Recipe | None = None  # None if it was trained elsewhere, ...
    imported: str | None = None  # ... and its weights came from this file,
    watched: Watched | None = None  # ... or we saw it being trained
    parent: str | None = None  # the name of the run whose weights it started from
    parent_id: str | None = None  # formats 1 and 2 did not keep it
    # It, or a run that it descends from, learnt elsewhere: perhaps from the validation images.
    trained_elsewhere: bool = False
    learnt_test: bool = False  # it, or such a run, was seen to learn from the test images
    test_unknown: bool = False  # or from images that could not be told from them
    process: Process | None = None  # the one that trains it, until it is scored
    device: str = "cpu"
    ending: str | None = None  # why it ended early
    diverged: bool = False
    train_seconds: float = 0
    curves: Curves = Curves()
    epochs: list[Epoch] = []  # formats 1 to 3 did not keep them
    health: list[LayerHealth] = []
    notes: list[str] = []

    # Its scores. They are added last, so that the weights are safe by then.
    scored: bool = False
    calibrated: bool = False  # that takes enough validation images
    temperature: float = Field(default=1, gt=0)
    threshold: float = 0.5
    training_accuracy: float | None = None  # of the saved model, on images that it has learnt
    training_count: int = 0
    validation_accuracy: float | None = None
    validation_count: int = 0
    test_accuracy: float | None = None
    test_count: int = 0
    confusion: list[list[int]] = []  # [label][guess]
    mistakes: list[Answer] = []
    probes: list[Answer] = []  # to tell whether it still answers as it did
    changes: list[Change] = []
    diagnoses: list[Finding] = []

    @property
    def stopped(self) -> bool:
        return self.ending is not None

    @property
    def can_be_tested(self) -> bool:
        return not (self.learnt_test or self.test_unknown)

    @property
    def in_training(self) -> bool:
        return self.process is not None and self.process.is_alive()

    def with_(self, **fields: object) -> "Run":
        return self.model_copy(update=fields)
