"""One run from start to finish: prepare, train while following, save, and score."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import safetensors.torch
import torch
from torch import nn

from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs import saving, store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.record import Curves, Process, Run
from mnist_app.runs.shelf import Shelf
from mnist_app.training import preparing, scoring
from mnist_app.training.batches import Batches
from mnist_app.training.following import Follower, Peek, validate
from mnist_app.training.loop import fit
from mnist_app.training.progress import Progress
from mnist_app.training.request import TrainRequest

# Hears of progress. It answers with a reason to stop early, or None to carry on.
Tell = Callable[[Progress], str | None]

REPORT_SECONDS = 0.1
KEEP_SECONDS = 20  # between copies on disk, and so about the most that a crash can cost
UNFINISHED = "It has not finished training."
DIVERGED = "It ended early, because the loss diverged."
NOT_ALL_SAVED = (
    "The saved model answers differently from the one that was trained, and these scores are the "
    "saved one's. Keep every tensor that it needs in `nn.Parameter` or `register_buffer`."
)


def train(
    request: TrainRequest,
    wiring: Wiring,
    shelf: Shelf,
    name: str,
    tell: Tell = lambda progress: None,
    notes: Sequence[str] = (),
) -> str:
    """Train a model and put it on the shelf. Returns the name that it got."""
    dataset, recipe, parent = request.dataset, request.recipe, request.parent
    dataset.fetch(lambda fraction: _downloading(fraction, tell))
    started = time.perf_counter()
    if parent:
        dataset = scoring.unlearnt(dataset, parent)
        theirs = parent.run.wiring  # its weights expect pixels that are scaled as they were
        wiring = replace(wiring, mean=theirs.mean, std=theirs.std, fit=theirs.fit)
        if dataset.sources.keys() <= parent.run.data.keys():  # a new source has the pen's size
            wiring = replace(wiring, zoom=theirs.zoom)

    device, fallback = preparing.choose_device(request, wiring)
    model = preparing.make_model(request, wiring, device)
    untrained = validate(model, dataset, 0, device)
    tell(Progress("Preparing", device=device, curves=Curves(validation=untrained)))
    batches = Batches(dataset, recipe, device)
    unseen = not (parent and parent.run.trained_elsewhere)
    follower = Follower(model, batches, untrained, device, unseen)
    peek = Peek(model, dataset, [layer.name for layer in follower.health.layers], device)
    copy = _Copy(request.blueprint, model, dataset, shelf, name)
    copy.run = copy.run.with_(
        origin=dict(request.origin),
        recipe=recipe,
        device=device,
        notes=[*dataset.notes, *notes, *fallback],
    )
    if parent:
        copy.run = copy.run.with_(
            parent=parent.name,
            parent_id=parent.run.id,
            trained_elsewhere=parent.run.trained_elsewhere,
            learnt_test=parent.run.learnt_test,
            test_unknown=scoring.may_know_the_test(dataset, parent),
            ink=dataset.ink and (parent.run.ink or parent.run.classes != dataset.classes),
        )

    def report(stage: str) -> str | None:
        fraction, health = follower.done / follower.total, follower.health.layers
        left, curves = follower.seconds_left(), follower.curves()
        seen = peek.now() if stage == "Scoring" else peek.recent()
        progress = Progress(stage, fraction, left, device, curves, health, copy.name, copy.run.id)
        return tell(replace(progress, peek=seen))

    def keep(ending: str | None) -> store.Snapshot:
        seconds, health = round(time.perf_counter() - started, 3), follower.health.layers
        return copy.keep(
            ending=ending,
            diverged=ending == DIVERGED,
            train_seconds=seconds,
            curves=follower.curves(),
            epochs=follower.epochs(),
            health=health,
        )

    ending, reported, kept = None, -math.inf, started
    for step in fit(model, batches, recipe):
        follower.see(step)
        now = time.perf_counter()
        if now - kept > KEEP_SECONDS:
            keep(UNFINISHED)
            kept = time.perf_counter()
        if step.diverged:
            ending = DIVERGED
        elif now - reported > REPORT_SECONDS and step.done < follower.total:
            ending, reported = report("Training"), now
        if ending:
            break

    saved = keep(ending)  # before the scoring, which can be slow
    report("Scoring")
    run = scoring.score(saved, parent, device)
    if not run.diverged and not _answers_alike(model, run, device):
        run = run.with_(notes=[*run.notes, NOT_ALL_SAVED])
    return copy.save(run.with_(train_seconds=round(time.perf_counter() - started, 3)))


def adopt(
    blueprint: Blueprint,
    module: nn.Module,
    wiring: Wiring,
    dataset: Dataset,
    shelf: Shelf,
    name: str,
    **record: object,
) -> str:
    """Make a run of a module that another loop trained. Returns the name that it got.

    `record` is what is known of that training, as fields of `Run`: `imported`, `curves`, `notes`.
    """
    dataset.fetch()
    copy = _Copy(blueprint, Classifier(module, wiring), dataset, shelf, name)
    return copy.save(scoring.score(copy.keep(trained_elsewhere=True, **record)))


def salvage(shelf: Shelf, run_id: str, ending: str) -> None:
    """Score the copy that a training left behind when its process was lost."""
    if not (folder := shelf.with_id(run_id)):
        return
    saved, files = store.snapshot(folder), store.contents(folder, with_drawings=True)
    if saved.run.ending == UNFINISHED:
        saved = replace(saved, run=saved.run.with_(ending=ending))
    name = shelf.add(folder.name, files | saving.record_of(saved.run), run_id).name
    shelf.add(name, files | saving.record_of(scoring.score(saved)), run_id)


class _Copy:
    """A model's copy on the shelf, which is brought up to date as it trains.

    All its files are at hand at every save, so that it comes back if it was deleted meanwhile.
    """

    def __init__(
        self, blueprint: Blueprint, model: Classifier, dataset: Dataset, shelf: Shelf, name: str
    ):
        self.blueprint, self.module, self.dataset = blueprint, model.module, dataset
        self.shelf, self.wanted_name = shelf, name
        self.name: str | None = None
        self.files: saving.Files = {}
        self.run = Run(
            created=datetime.now(UTC),
            model=blueprint.class_name,
            main=blueprint.main,
            arguments=blueprint.arguments,
            parameters=sum(weight.numel() for weight in model.parameters()),
            wiring=model.wiring,
            classes=dataset.classes,
            ink=dataset.ink,
            data=dict(dataset.sources),
            process=Process.current(),
        )

    def keep(self, **news: object) -> store.Snapshot:
        run = self.run.with_(**news)
        self.files = saving.files_of(run, self.blueprint, self.module, self.dataset.own)
        weights = safetensors.torch.load(self.files[store.WEIGHTS])
        return store.Snapshot(self.save(run), run, self.blueprint, weights, self.dataset)

    def save(self, run: Run) -> str:
        """Save this record with the weights that were last kept."""
        files = self.files | saving.record_of(run)
        self.name = self.shelf.add(self.name or self.wanted_name, files, run.id).name
        return self.name


def _downloading(fraction: float, tell: Tell) -> None:
    if reason := tell(Progress("Downloading", fraction)):
        raise UserError(f"The download did not finish. {reason}")


def _answers_alike(model: Classifier, run: Run, device: str) -> bool:
    logits = scoring.logits_of(model.eval(), scoring.probe_images(), device)
    return store.agree(torch.softmax(logits / run.temperature, 1), run.probes)
