"""Make a run of a watched model, or say why there is none."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from mnist_app.adopting import live
from mnist_app.errors import UserError
from mnist_app.findings import Finding
from mnist_app.runs import store, wording
from mnist_app.runs.record import Run
from mnist_app.runs.shelf import Shelf
from mnist_app.training.diagnosis import diagnose
from mnist_app.training.loop import HOPELESS_LOSS
from mnist_app.watching import recognising
from mnist_app.watching.loop import Loop

MAKES_IMAGES = {
    "noise": "It makes images, so it is not saved as a run.",
    "image": (
        "It makes images, so it is not saved as a run. `mnist_app.draw(model)` shows what it makes "
        "of your drawing."
    ),
}


@dataclass(frozen=True)
class Result:
    summary: str
    run: str | None = None
    test_accuracy: float | None = None
    steps: int = 0
    findings: list[Finding] = field(default_factory=list)
    diagnoses: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold one Ctrl-C back until the block has ended. A second one is not held."""
    usual, held = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return

    def hold(*arguments: Any) -> None:
        held.append(arguments)
        signal.signal(signal.SIGINT, usual)
        print("Saving the run first. Press Ctrl-C again to lose it.", file=sys.stderr)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if held:
        usual(*held[0])


def keep(loop: Loop, name: str | None, script: str, ending: str | None) -> Result:
    assert loop.last
    if summary := MAKES_IMAGES.get(loop.task):
        return Result(summary, None, None, loop.steps, loop.findings, notes=[summary])
    if loop.journal.is_critic and loop.last.logits[0].numel() == 1:
        return Result("The discriminator was trained.", None, None, loop.steps, loop.findings)
    findings, record = loop.findings, loop.record()
    record.update(ending=ending, diverged=record["curves"].training[-1].loss >= HOPELESS_LOSS)
    try:
        name = _save(loop, name, script, record | {"notes": [*map(str, findings)]})
    except UserError as error:
        classes = ("",) * max(2, loop.last.logits[0].numel())
        diagnoses = diagnose(Run.model_construct(classes=classes, **record))
        reason = f"There is no run, and so no pad. {error}"
        return Result(reason, None, None, loop.steps, findings, diagnoses, [reason])
    run = store.read(Shelf().find(name))
    summary = f"Saved {name}: {wording.score(run)}."
    return Result(summary, name, run.test_accuracy, loop.steps, findings, run.diagnoses)


def _save(loop: Loop, name: str | None, script: str, record: dict[str, Any]) -> str:
    assert loop.last
    model = loop.model
    learnt = bool(loop.examples.tests_learnt()) or live.past_of(model).learnt_test
    past = live.Past(
        learnt_test=learnt, test_unknown=not (learnt or loop.examples.tests_unlearnt())
    )
    live.remember(model, past)

    outputs = tuple(loop.last.logits.shape[1:])
    recognising.refuse_other_shapes(tuple(loop.last.inputs.shape[1:]), outputs)
    kinds = {finding.kind for finding in loop.findings}
    training, test = loop.samples.of_training(), loop.samples.of_test()
    assert training
    if test and ("scaling-mismatch" in kinds or test.inputs[0].shape != training.inputs[0].shape):
        test = None  # a run is given its images as in training
    if loop.examples.has_gaps:
        test = None  # it may have learnt them unseen
    augmented = record["watched"].recipe.augment or "augmented-test" in kinds
    with live.same_random_state(model):
        copy = live.on_cpu(model, with_hooks=False).eval()
        found = recognising.recognise(training, test, copy, outputs[0], past, augmented)
    live.remember(model, found.past)
    return live.save(model, script, name, found.past, found.trial, record)
