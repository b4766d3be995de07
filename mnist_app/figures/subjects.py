"""What a report is about: a run, or as much of one as is known."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from torch import nn

from mnist_app.adopting import live
from mnist_app.checkup.diagram import diagram
from mnist_app.data.dataset import Dataset
from mnist_app.runs import store
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.record import Run
from mnist_app.training import scoring


@dataclass(frozen=True)
class Subject:
    name: str
    run: Run
    dataset: Dataset | None = None
    predictor: Predictor | None = None  # None if it is no classifier of images
    network: dict[str, Any] | None = None  # for its diagram
    seen: dict[str, Figure] = field(default_factory=dict)  # while its loop was watched


def of_run(folder: Path, alone: bool) -> Subject:
    """A comparison needs only the record, so only a run that is `alone` has its source executed."""
    run = _without_doubtful_tests(store.read(folder))
    if not alone:
        return Subject(folder.name, run)
    predictor, recipe = store.load(folder), run.watched.recipe if run.watched else run.recipe
    frozen = tuple(f"{layer}." for layer in recipe.freeze) if recipe else ()
    with live.same_random_state():
        module = store.blueprint_of(folder).build()  # as it was when it learnt
        for name, weight in module.named_parameters():
            weight.requires_grad &= not f"{name}.".startswith(frozen)
        network = diagram(module, run.wiring, len(run.classes))
    return Subject(folder.name, run, store.dataset_of(folder), predictor, network)


def of_model(model: nn.Module, dataset: Dataset | None) -> Subject:
    """A live model, scored as its weights would be if they were imported."""
    found, name = live.adopted(model, dataset=dataset), type(live.unwrapped(model)).__name__
    predictor, dataset = found.predictor, found.dataset
    run = unsaved(
        name,
        parameters=sum(weight.numel() for weight in predictor.parameters()),
        wiring=predictor.classifier.wiring,
        classes=predictor.classes,
        data=dict(dataset.sources) if dataset else {},
        temperature=predictor.temperature,
        learnt_test=found.past.learnt_test,
        test_unknown=found.past.test_unknown,
    )
    if dataset and not found.no_score:
        with live.same_random_state(model):
            logits = scoring.logits_of(predictor.classifier, dataset.test.images)
        run = run.with_(**scoring.tested(run, logits, dataset.test, dataset.is_own("test")))
    return Subject(name, run, dataset, predictor, live.diagram(model, len(run.classes)))


def unsaved(model: str, **known: Any) -> Run:
    """A record for a model that is no run."""
    blank: dict[str, Any] = {"arguments": {}, "data": {}, "parameters": 0, "scored": True}
    run = Run.model_construct(model=model, trained_elsewhere=True, **(blank | known))
    return _without_doubtful_tests(run)


def _without_doubtful_tests(run: Run) -> Run:
    """A learner's loop scores the test images whether or not it has learnt from them."""
    if run.can_be_tested:
        return run
    blank = dict.fromkeys(["test_loss", "test_accuracy", "test_count"])
    epochs = [epoch.model_copy(update=blank) for epoch in run.epochs]
    return run.with_(epochs=epochs, curves=run.curves.model_copy(update={"test": []}))
