"""Calibrate and score a run.

What is scored is what is saved, on images that the model has not learnt from. If that cannot be
known, there is no score.
"""

import math
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mnist_app.data.dataset import Dataset, Split
from mnist_app.data.examples import among, to_bytes
from mnist_app.data.mnist import to_unit
from mnist_app.runs.record import Answer, Change, Epoch, Point, Run, pixels_of
from mnist_app.runs.store import Snapshot
from mnist_app.training import batches, tuning
from mnist_app.training.calibration import MIN_TO_CALIBRATE, calibrate
from mnist_app.training.curves import measure
from mnist_app.training.diagnosis import diagnose

MAX_MISTAKES = 20
STYLED_DIGITS = 1000  # calibrated on too, so that the pad's drawings get honest probabilities
BATCH_SIZE = 250
TRAINING_SAMPLE = 1000  # images behind the training accuracy


def unlearnt(dataset: Dataset, parent: Snapshot) -> Dataset:
    """The data set, holding back no example that the parent may have learnt from."""
    own = dataset.own
    if set(own.splits) <= {"train"}:
        return dataset
    learnt = _keys(parent.dataset.train.images)
    if parent.run.trained_elsewhere:
        learnt |= _keys(parent.dataset.validation.images)
    pairs = zip(own.images.numpy(), own.splits, strict=True)
    splits = ["train" if image.tobytes() in learnt else split for image, split in pairs]
    return replace(dataset, own=replace(own, splits=splits))


def may_know_the_test(dataset: Dataset, parent: Snapshot) -> bool:
    """Another loop may have made other pixels of a folder's pictures, so that none matches."""
    if parent.run.test_unknown or not parent.run.trained_elsewhere:
        return parent.run.test_unknown
    new = dataset.own.where(~among(dataset.own.images, parent.dataset.own.images))
    return any(name in parent.run.data and name.endswith("/") for name in new.origins())


def score(saved: Snapshot, parent: Snapshot | None = None, device: str = "cpu") -> Run:
    """The run's record, completed. With a `parent` of the same classes, compare the two."""
    run, dataset = saved.run.with_(process=None), saved.dataset
    model = tuning.sped_up(saved.rebuild, device, learning=False)
    validation, test = dataset.validation, dataset.test
    probe_logits, validation_logits, test_logits = (
        logits_of(model, images, device)
        for images in (probe_images(), validation.images, test.images)
    )
    if not all(x.isfinite().all() for x in (probe_logits, validation_logits, test_logits)):
        run = run.with_(scored=True, diverged=True)
        return run.with_(diagnoses=diagnose(run))

    unseen = not run.trained_elsewhere  # most scripts train on all but the test set
    if validation and unseen:
        run = run.with_(**_validated(run, validation_logits, validation))
    if len(validation) >= MIN_TO_CALIBRATE:
        if run.recipe and run.recipe.styles:
            torch.manual_seed(run.recipe.seed + 1)  # the same digits, wherever training stopped
            styled = dataset.generate(STYLED_DIGITS, scribble_share=0)
            validation += styled
            more_logits = logits_of(model, styled.images, device)
            validation_logits = torch.cat([validation_logits, more_logits])
        temperature, threshold = calibrate(validation_logits, validation.labels, unseen)
        run = run.with_(calibrated=unseen, temperature=temperature, threshold=threshold)
    if test and run.can_be_tested:
        run = run.with_(**tested(run, test_logits, test, dataset.is_own("test")))
    if run.recipe:
        learnt, _ = batches.sample(dataset, run.recipe.train_size)
        learnt = learnt[:: math.ceil(len(learnt) / TRAINING_SAMPLE)]
        accuracy = measure(0, logits_of(model, learnt.images, device), learnt.labels).accuracy
        run = run.with_(training_accuracy=accuracy, training_count=len(learnt))
    if parent and parent.run.classes == run.classes:
        run = run.with_(changes=_changes(run, model, dataset, parent, device))

    confidence, guesses = (probe_logits / run.temperature).softmax(dim=1).max(dim=1)
    answers = zip(probe_images(), guesses.tolist(), confidence.tolist(), strict=True)
    probes = [Answer(pixels_of(image), None, guess, round(p, 4)) for image, guess, p in answers]
    return run.with_(scored=True, probes=probes, diagnoses=diagnose(run))


@torch.no_grad()
def logits_of(model: nn.Module, images: Tensor, device: str = "cpu") -> Tensor:
    """The (N, classes) logits for images of bytes."""
    parts = [
        model(to_unit(part.to(device))).cpu() for part in images.split(BATCH_SIZE) if len(part)
    ]
    return torch.cat(parts) if parts else torch.empty(0, 0)


def probe_images() -> Tensor:
    """Four fixed blots. They are nobody's drawings, and a model is seldom sure of them."""
    coarse = torch.rand(4, 1, 7, 7, generator=torch.Generator().manual_seed(0))
    return to_bytes(F.interpolate(coarse, size=28, mode="bilinear") * 4 - 2.4)


def _validated(run: Run, logits: Tensor, validation: Split) -> dict[str, Any]:
    training = run.curves.training
    last = measure(training[-1].epoch if training else 0, logits, validation.labels)
    earlier = [point for point in run.curves.validation if point.epoch < last.epoch]
    return {
        "curves": run.curves.model_copy(
            update={"validation": [*earlier, last] if training else []}
        ),
        "epochs": _ending_with(run, "validation", last, len(validation)),
        "validation_accuracy": last.accuracy,
        "validation_count": len(validation),
    }


def tested(run: Run, logits: Tensor, test: Split, own: Tensor) -> dict[str, Any]:
    """`own` marks the images that are the person's, and so private."""
    confidence, guesses = (logits / run.temperature).softmax(dim=1).max(dim=1)
    count = len(run.classes)
    confusion = (test.labels * count + guesses).bincount(minlength=count**2).view(count, count)
    wrong = (guesses != test.labels).nonzero().flatten()
    boldest = wrong[confidence[wrong].argsort(descending=True)][:MAX_MISTAKES].tolist()
    return {
        "epochs": _ending_with(run, "test", measure(0, logits, test.labels), len(test)),
        "test_accuracy": (len(test) - len(wrong)) / len(test),
        "test_count": len(test),
        "confusion": confusion.tolist(),
        "mistakes": [
            Answer(
                pixels_of(test.images[row]),
                int(test.labels[row]),
                int(guesses[row]),
                round(float(confidence[row]), 4),
                own=bool(own[row]),
            )
            for row in boldest
        ],
    }


def _ending_with(run: Run, split: str, point: Point, count: int) -> list[Epoch]:
    """The run's epochs, with a final score in the last. A watched loop keeps its own numbers."""
    if not run.recipe or not run.epochs:
        return run.epochs
    scores = {f"{split}_loss": point.loss, f"{split}_accuracy": point.accuracy}
    return [*run.epochs[:-1], run.epochs[-1].model_copy(update={**scores, f"{split}_count": count})]


def _changes(
    run: Run, model: nn.Module, data: Dataset, parent: Snapshot, device: str
) -> list[Change]:
    def accuracy(model: nn.Module, split: Split) -> float:
        right = logits_of(model, split.images, device).argmax(dim=1) == split.labels
        return int(right.sum()) / len(split)

    changes, held_back = [], data.own_split("test")
    if not run.can_be_tested:
        held_back = held_back[:0]
    if not run.trained_elsewhere:
        held_back += data.own_split("validation")
    if own := held_back or data.own_split("train"):
        on = "your held-back examples" if held_back else "the examples that it trained on"
        was = accuracy(parent.rebuild(device), own)
        changes.append(Change(on, len(own), was, accuracy(model, own)))

    before, theirs = parent.run, parent.dataset
    if not run.can_be_tested or before.test_accuracy is None:
        return changes
    if theirs.size("test") != before.test_count:
        return changes
    test = theirs.test
    if _keys(data.own_split("train").images) & _keys(test.images):
        return changes
    same_test = not theirs.own.labels and run.test_count == before.test_count
    now = run.test_accuracy if same_test else accuracy(model, test)
    on = f"{parent.name}'s test set"
    return [*changes, Change(on, before.test_count, before.test_accuracy, now or 0)]


def _keys(images: Tensor) -> set[bytes]:
    return {image.tobytes() for image in images.numpy()}
