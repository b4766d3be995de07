"""Read a run from its folder: `run.json`, `weights.safetensors`, `source/`, and any examples."""

import functools
import json
import math
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from mnist_app.data import examples_file, mnist
from mnist_app.data.dataset import BUILT_IN, Dataset
from mnist_app.data.examples import NONE
from mnist_app.errors import UserError
from mnist_app.runs import migrations
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Predictor
from mnist_app.runs.record import FORMAT, Answer, Run

RECORD = "run.json"
WEIGHTS = "weights.safetensors"
SOURCE = "source"
EXAMPLES = "examples.safetensors"  # the person's own; their labels are in its header

# Unlike any training's seed, so that random numbers which a module fails to save cannot hide.
LOADING_SEED = 2_718_281_828
TOLERANCE = 0.03  # of a probability; machines round differently
CHANGED = (
    "This run no longer gives the answers that it recorded, so its scores may not hold. "
    "Its module probably keeps something that is neither a parameter nor a buffer."
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A whole run in memory. Deleting its folder, or using its name again, does not change it."""

    name: str
    run: Run
    blueprint: Blueprint
    weights: dict[str, torch.Tensor]
    dataset: Dataset

    def rebuild(self, device: str = "cpu") -> Classifier:
        return _build(self.name, self.run, self.blueprint, self.weights, device)


def snapshot(folder: Path) -> Snapshot:
    """Executes nothing."""
    return Snapshot(
        folder.name, read(folder), blueprint_of(folder), weights_of(folder), dataset_of(folder)
    )


def read(folder: Path) -> Run:
    """A run's record. Executes nothing."""
    try:
        return _read(folder, _version(folder))
    except (OSError, ValueError, LookupError, TypeError):
        raise UserError(f"Run {folder.name} is damaged: its {RECORD} is unreadable.") from None


def blueprint_of(folder: Path) -> Blueprint:
    run, source = read(folder), folder / SOURCE
    paths = sorted(source.rglob("*.py"))
    try:
        files = {path.relative_to(source).as_posix(): path.read_text("utf-8") for path in paths}
    except (OSError, ValueError):
        raise UserError(f"Run {folder.name} is damaged: its source is unreadable.") from None
    return Blueprint(run.model, run.main, files, run.arguments)


def dataset_of(folder: Path) -> Dataset:
    """What it was trained on. A shared run may have come without its owner's examples."""
    run = read(folder)
    if not (folder / EXAMPLES).exists():
        return Dataset(run.classes, run.data, NONE)
    try:
        own = examples_file.read(folder / EXAMPLES, run.data, fine_tuned=bool(run.parent))
    except safetensors.SafetensorError:
        raise UserError(f"Run {folder.name} is damaged: its examples do not load.") from None
    return Dataset(run.classes, run.data, own)


def weights_of(folder: Path) -> dict[str, torch.Tensor]:
    try:
        return safetensors.torch.load((folder / WEIGHTS).read_bytes())
    except (OSError, safetensors.SafetensorError):
        raise UserError(f"Run {folder.name} is damaged: its weights do not load.") from None


def rebuild(folder: Path, device: str = "cpu") -> Classifier:
    """A run's model, made anew from its files. This executes the run's source."""
    return _build(folder.name, read(folder), blueprint_of(folder), weights_of(folder), device)


def _build(
    name: str, run: Run, blueprint: Blueprint, weights: dict[str, torch.Tensor], device: str
) -> Classifier:
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(LOADING_SEED)
            module = blueprint.build(device)
        module.load_state_dict(weights)
    except ImportError as error:
        raise UserError(f"Run {name} needs the package {error.name}.") from None
    except Exception as error:
        problem = f"Run {name} is damaged: its source or weights do not load."
        raise UserError(problem) from error
    return Classifier(module, run.wiring).eval().requires_grad_(False)


def load(folder: Path) -> Predictor:
    """A run's model, on the CPU and ready to predict. It is kept for the next call."""
    read(folder)
    return _load(folder, _version(folder))


def contents(folder: Path, with_drawings: bool = False) -> dict[str, bytes]:
    """A run's files for other people: without its owner's examples, unless those are asked for."""
    run, sources = read(folder).with_(process=None), blueprint_of(folder).files
    if not with_drawings:
        run = run.with_(mistakes=[mistake for mistake in run.mistakes if not mistake.own])
    files = {f"{SOURCE}/{path}": text.encode() for path, text in sources.items()}
    files[RECORD] = run.model_dump_json().encode()
    files[WEIGHTS] = safetensors.torch.save(weights_of(folder))
    if with_drawings and (folder / EXAMPLES).exists():
        files[EXAMPLES] = (folder / EXAMPLES).read_bytes()
    return files


def agree(probabilities: torch.Tensor, answers: list[Answer]) -> bool:
    pairs = zip(probabilities.tolist(), answers, strict=True)
    return all(math.isclose(p[a.guess], a.confidence, rel_tol=TOLERANCE) for p, a in pairs)


def has_own_data(run: Run) -> bool:
    return not run.data.keys() <= BUILT_IN.keys()


def _version(folder: Path) -> tuple[int, ...]:
    """Part of the caches' keys: a record is replaced, and a name is used again."""
    status = (folder / RECORD).stat()
    return status.st_mtime_ns, status.st_ino, status.st_size


@functools.lru_cache(maxsize=1024)
def _read(folder: Path, version: tuple[int, ...]) -> Run:
    record = json.loads((folder / RECORD).read_bytes())
    if record["format"] > FORMAT:
        raise UserError(f"Run {folder.name} is in a newer format. Upgrade mnist-app to use it.")
    return Run.model_validate(migrations.upgrade(record))


@functools.lru_cache(maxsize=32)
def _load(folder: Path, version: tuple[int, ...]) -> Predictor:
    run = read(folder)
    model = Predictor(rebuild(folder), run.temperature, run.threshold, run.classes, run.ink).eval()
    if not run.scored:
        model.warning = "This run is unfinished, so it has not been scored or calibrated."
    elif not _still_gives(model, run.mistakes + run.probes):
        model.warning = CHANGED
    return model


@torch.no_grad()
def _still_gives(model: Predictor, answers: list[Answer]) -> bool:
    if not answers:
        return True
    try:
        images = mnist.to_unit(torch.stack([answer.image for answer in answers]))
        return agree(model(images), answers)
    except Exception:  # asking it about a drawing will tell what it raises
        return False
