"""Make a run of a watched model, or say why there is none."""

import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.adopting import live
from mnist_app.adopting.scaling import Scaling, best_wiring
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.findings import Finding as Diagnosis
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import SIDE, Classifier, Wiring
from mnist_app.runs.record import Run
from mnist_app.runs.shelf import Shelf
from mnist_app.training import scoring
from mnist_app.training.diagnosis import diagnose
from mnist_app.training.loop import HOPELESS_LOSS
from mnist_app.watching.loop import Loop
from mnist_app.watching.mistakes import Finding
from mnist_app.watching.passes import first_tensor

IMAGES_TRIED = 500
READS_DIGITS = 0.5  # the accuracy that shows changed images to have been digits
NOT_DIGITS = "The pad draws digits of 28×28 pixels, in ten classes, but this model goes {}."
OTHER_IMAGES = "It did not learn from MNIST's images, and cannot read its digits."
CHANGED_IMAGES = (
    "Its training images were changed, as by augmentation, so it could not be checked that no test "
    "image was among them."
)


@dataclass(frozen=True)
class Result:
    summary: str
    run: str | None = None
    test_accuracy: float | None = None
    steps: int = 0
    findings: list[Finding] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)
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


def keep(loop: Loop, name: str | None, script: str, *rest: Any) -> Result:
    ending = rest[-1]  # until ui/watching.py stops passing the arguments
    findings, shelf = list(loop.mistakes.found.values()), Shelf()
    record = loop.record()
    record.update(ending=ending, diverged=record["curves"].training[-1].loss >= HOPELESS_LOSS)
    try:
        shape = _shape(loop)
        module = live.on_cpu(loop.model).eval()
        with live.same_random_state(loop.model):
            wiring = _wiring(loop, module, shape)
        notes = [] if loop.examples.known() else [CHANGED_IMAGES]
        record["notes"] = [*map(str, findings), *notes]
        past = live.Past(Dataset(), wiring, learnt_test=record["learnt_test"])
        images = Dataset().train.images[:16] / 255
        trial = images, replace(wiring, spare=False).inputs(images)
        name = live.save(loop.model, script, name, past, trial, record)
    except UserError as error:
        assert loop.last
        classes = ("",) * max(2, loop.last.logits[0].numel())
        diagnoses = diagnose(Run.model_construct(classes=classes, **record))
        reason = f"There is no run, and so no pad. {error}"
        return Result(reason, None, None, loop.steps, findings, diagnoses, [reason])
    run = store.read(shelf.find(name))
    summary = f"Saved {name}: {wording.score(run)}."
    return Result(summary, name, run.test_accuracy, loop.steps, findings, run.diagnoses, notes)


def _shape(loop: Loop) -> Wiring:
    assert loop.last
    shape, outputs = tuple(loop.last.inputs.shape[1:]), loop.last.logits[0].numel()
    pixels = math.prod(shape[1:] if len(shape) == 3 and shape[0] == 3 else shape)  # of a colour
    side = math.isqrt(pixels)
    if side < SIDE or side * side != pixels or outputs != 10:
        inputs = "×".join(map(str, shape or (1,)))
        raise UserError(
            NOT_DIGITS.format(f"from inputs of size {inputs} to outputs of size {outputs}")
        )
    return Wiring(shape, side=side, fit="pad" if side == 32 else "resize" if side > SIDE else "pad")


@torch.no_grad()
def _wiring(loop: Loop, module: nn.Module, wiring: Wiring) -> Wiring:
    returned = module(loop.twin.inputs.float().cpu())
    if not isinstance(returned, Tensor):
        places = returned.items() if isinstance(returned, dict) else enumerate(returned)
        wiring = replace(wiring, output=next(k for k, v in places if v is first_tensor(returned)))
    try:
        is_fine = Classifier(module, wiring)(torch.zeros(1, 1, SIDE, SIDE)).shape == (1, 10)
    except Exception:
        is_fine = False
    wiring = replace(wiring, spare=not is_fine)

    scaling = loop.examples.scaling
    if loop.pixel_range and not loop.examples.known():
        low, high = loop.pixel_range
        seen = Scaling(round(-low / (high - low), 5), round(1 / (high - low), 5))
        scaling = scaling if scaling and "scaling-mismatch" not in loop.mistakes.found else seen
    if loop.examples.scaling and scaling:
        return replace(wiring, mean=scaling.mean, std=scaling.std)
    data = Dataset().validation[:IMAGES_TRIED]
    wiring = best_wiring(module, wiring, data, scaling)
    guesses = scoring.logits_of(Classifier(module, wiring), data.images).argmax(dim=1)
    if (guesses == data.labels).float().mean() < READS_DIGITS:
        raise UserError(OTHER_IMAGES)
    return wiring
