"""Check, read with and save a model that is alive in the learner's own Python.

All work is done on a copy, so the model keeps its mode, weights, statistics and gradients, even
if it is being trained at that moment.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from mnist_app.adopting import arguments, rebuilding, scaling
from mnist_app.adopting.copies import copy_of, on_cpu, same_random_state, unwrapped
from mnist_app.adopting.scaling import Scaling
from mnist_app.checkup import pitfalls
from mnist_app.checkup.diagram import diagram as traced
from mnist_app.checkup.examine import Checkup, examine, examine_in_use
from mnist_app.checkup.lines import Lines, LiveSource, path_of
from mnist_app.checkup.trial import Subject, noise
from mnist_app.data.classes import DIGITS, class_name
from mnist_app.data.dataset import NO_IMAGES, Dataset
from mnist_app.data.mnist import to_unit
from mnist_app.errors import UserError
from mnist_app.findings import Finding, Place
from mnist_app.runs.classifier import Classifier, Predictor, Wiring
from mnist_app.runs.shelf import Shelf
from mnist_app.training import session
from mnist_app.training.calibration import MIN_TO_CALIBRATE, calibrate
from mnist_app.training.scoring import logits_of, probe_images

IMAGES = 500  # enough to tell scalings apart, and few enough to wait for
BATCH = 16  # inputs to try a model on
UNKNOWN_SCALING = (
    "Pixels are given as 0 for paper and 1 for ink. If it learnt from others, pass "
    "`scaling=(mean, std)`, or train it inside `mnist_app.watch`, which sees them."
)
OTHER_CLASSES = (
    "So it is not saved as a model of digits. Train it inside `with mnist_app.watch(model):`, "
    "which sees its classes, and share that run."
)
PREPARED = (
    "Your loop prepares its images in a way that a run cannot repeat, so a run would give other "
    "answers. A run can pad or resize an image, and scale all its pixels alike. Move the rest, "
    "such as subtracting a mean image or a mean for each colour, into `forward`, with its tensors "
    "in `register_buffer`."
)


@dataclass(frozen=True)
class Past:
    """What a watch saw of a model's training."""

    dataset: Dataset | None = None
    wiring: Wiring | None = None
    ink: bool = True
    learnt_test: bool = False
    test_unknown: bool = False


@dataclass(frozen=True)
class Adopted:
    predictor: Predictor
    dataset: Dataset | None  # None if it has classes of its own, and no images of them are known
    past: Past

    @property
    def no_score(self) -> str | None:
        """Why it may not be scored on `dataset.test`, if so."""
        if self.past.learnt_test:
            return "it has learnt from the test images"
        if self.past.test_unknown or not (self.dataset and self.dataset.size("test")):
            return "it has no test images that it is known not to have learnt from"
        return None


_pasts = WeakIdKeyDictionary()


def check(model: nn.Module, classes: int) -> Checkup:
    with _trying(model, classes) as subject, torch.enable_grad():
        if not any(weight.requires_grad for weight in model.parameters()):
            subject.module.requires_grad_(True)  # it was frozen after training
        return examine(subject)


def findings(model: nn.Module, inputs: Tensor, classes: int | None) -> list[Finding]:
    """The check-up's warnings for a model that has just had its `backward` for these inputs.

    `classes` is None unless its output goes straight to a cross-entropy or NLL loss.
    """
    # A layer that `forward` leaves out may be used by another method, or by the loss.
    learning = {name for name, weight in model.named_parameters() if weight.grad is not None}
    module = copy_of(model, with_hooks=False)
    with _trying(model, classes or 0, module) as subject, torch.enable_grad():
        return examine_in_use(subject, inputs.detach()[:BATCH], learning)


def diagram(model: nn.Module, classes: int = 10) -> dict[str, Any]:
    wiring = check(model, classes).wiring
    with _trying(model, classes) as subject:
        return traced(subject.module, wiring, classes)


def remember(model: nn.Module, past: Past) -> None:
    _pasts[unwrapped(model)] = past
    for part in unwrapped(model).modules() if past.learnt_test else ():
        if list(part.parameters()):
            _pasts[part] = replace(_pasts.get(part, Past()), learnt_test=True)


def past_of(model: nn.Module) -> Past:
    """What a part has learnt, the whole has: a watch may have followed only `self.net`."""
    parts = [_pasts[part] for part in unwrapped(model).modules() if part in _pasts]
    past = _pasts.get(unwrapped(model), Past(test_unknown=any(one.test_unknown for one in parts)))
    return replace(past, learnt_test=any(one.learnt_test for one in parts))


def note_learning(model: nn.Module) -> None:
    """Until its watch has ended, it is not known what from."""
    remember(model, replace(_pasts.get(unwrapped(model), Past()), test_unknown=True))


def adopted(
    model: nn.Module,
    given: Scaling | None = None,
    classes: Sequence[object] | None = None,
    dataset: Dataset | None = None,
) -> Adopted:
    """The model as it is now, with the input that suits it and honest probabilities."""
    past = _still_true(model)
    data = dataset or past.dataset
    names = _names(classes) if classes is not None else data.classes if data else DIGITS
    data = data or (Dataset() if names == DIGITS else None)
    if data:
        data.fetch()
    sample = (data.validation or data.train)[:IMAGES] if data else NO_IMAGES
    with _trying(model, len(names)) as subject:
        module = subject.module.eval()
        if past.wiring and past.dataset and len(past.dataset.classes) == len(names) and not given:
            wiring = past.wiring
        elif sample:
            wiring = scaling.best_wiring(module, scaling.connected(subject), sample, given)
        else:
            wiring = replace(scaling.connected(subject), **(given or Scaling(0, 1))._asdict())
        classifier = Classifier(module, wiring)
        logits = logits_of(classifier, sample.images if sample else probe_images())
    if not logits.isfinite().all():
        raise UserError("The model gives NaN. Make it anew, and try a lower learning rate.")

    reader = Predictor(classifier, 1, 0.5, names, past.ink and (not data or data.ink)).eval()
    if len(sample) >= MIN_TO_CALIBRATE:
        reader.temperature, reader.threshold = calibrate(logits, sample.labels, unseen=False)
    if not sample:
        reader.warning = None if given else UNKNOWN_SCALING
    elif scaling.is_like_guessing(right := scaling.share_right(logits, sample), len(names)):
        images = "MNIST's digits" if names == DIGITS else "its images"
        reader.warning = f"This model looks untrained: it reads {right:.0%} of {images}."
    return Adopted(reader, data, past)


def predictor(
    model: nn.Module, given: Scaling | None = None, classes: Sequence[object] | None = None
) -> Predictor:
    return adopted(model, given, classes).predictor


def as_run(model: nn.Module, script: str) -> str:
    """Save a model outside any watch. Returns the run's name."""
    found = adopted(model)
    if found.predictor.warning or not found.dataset:
        raise UserError(f"{found.predictor.warning} {OTHER_CLASSES}")
    wiring, images = found.predictor.classifier.wiring, to_unit(found.dataset.train.images[:BATCH])
    past = replace(found.past, dataset=found.dataset, wiring=wiring)
    inputs = replace(wiring, spare=False).inputs(images)
    return save(model, script, None, past, (images, inputs), {"imported": "a live model"})


def save(
    model: nn.Module,
    script: str,
    name: str | None,
    past: Past,
    trial: tuple[Tensor, Tensor],
    record: Mapping[str, object],
) -> str:
    """Make a run, and return its name. `trial` is some images in 0..1, and the same as the model
    was given them: from the first, the run must give what the model gives for the second."""
    assert past.dataset and past.wiring
    (images, inputs), model, wiring, shelf = trial, unwrapped(model), past.wiring, Shelf()
    theirs = on_cpu(model, with_hooks=False).eval()
    with _trying(model, len(past.dataset.classes), theirs) as subject, torch.no_grad():
        if not rebuilding.are_alike(*(rebuilding.answer(theirs, inputs) for _ in range(2))):
            causes = pitfalls.evaluation_slips(subject, subject.run(inputs.clone(), wiring))
            raise UserError(str(next(causes, pitfalls.BY_CHANCE)))
        blueprint, module = rebuilding.rebuilt(theirs, arguments.of_live(model), inputs, script)
        wanted = replace(wiring, spare=False).logits(theirs(inputs.clone()))
        if not rebuilding.are_alike(Classifier(module, wiring)(images), wanted):
            raise UserError(PREPARED)
        name = name or shelf.free_name(type(model).__name__)
        record = {**record, "learnt_test": past.learnt_test, "test_unknown": past.test_unknown}
        record["ink"] = past.ink and past.dataset.ink
        return session.adopt(blueprint, module, wiring, past.dataset, shelf, name, **record)


def fingerprint(model: nn.Module) -> str:
    """Changes whenever the weights do."""
    tensors = [*model.parameters(), *model.buffers()]
    return repr([t.detach().sum().item() for t in tensors if not nn.parameter.is_lazy(t)])


@contextmanager
def _trying(model: nn.Module, classes: int, copy: nn.Module | None = None) -> Iterator[Subject]:
    """A copy to try. Its layers are known by their names, as no line was seen to make them."""
    module = on_cpu(model) if copy is None else copy
    lines = Lines(LiveSource(module))
    for name, layer in module.named_modules():
        for part in (layer, *layer.parameters(recurse=False)):
            lines.made[part] = Place(path_of(name), 0)
    with same_random_state(model), warnings.catch_warnings(action="ignore"):
        yield Subject(module, classes, lines)


def _still_true(model: nn.Module) -> Past:
    """It may have been given a new last layer since it was watched."""
    past = past_of(model)
    if past.dataset and past.wiring:
        with _trying(model, len(past.dataset.classes)) as subject, torch.no_grad():
            subject.module.eval()
            if not subject.attempt(past.wiring, noise(2)).worked:
                return replace(past, dataset=None, wiring=None, ink=True)
    return past


def _names(classes: Sequence[object]) -> tuple[str, ...]:
    if isinstance(classes, int):
        raise UserError('Give the names of the classes, such as `classes=["star", "moon"]`.')
    names = tuple(map(class_name, classes))
    if len(set(names)) < max(2, len(names)):
        raise UserError("Give two or more classes, each with a name of its own.")
    return names
