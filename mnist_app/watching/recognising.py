"""From samples of what a model was given: its classes, its data, and how to feed it a drawing."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from mnist_app.adopting import scaling
from mnist_app.adopting.live import PREPARED, Past
from mnist_app.checkup.lines import Lines, LiveSource
from mnist_app.checkup.trial import Subject
from mnist_app.data.classes import DIGITS, MAX_CLASSES
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs.classifier import SIDE, Classifier, Wiring
from mnist_app.training.scoring import logits_of
from mnist_app.watching import mnist_index, nearest, other_classes
from mnist_app.watching.samples import Batch

LOOKED_UP = 256  # images of a sample
MNISTS_SHARE = 0.3  # of those; strong augmentation hides the rest
EXACT = 0.02  # of the pixels' spread; picture libraries round to bytes
PLAIN_PAPER = 0.2  # of the pixels have the very same value
READS_DIGITS = 0.5  # the accuracy on MNIST that shows unknown images to have been digits
AGREED = 0.8  # of a digit's images have one label, if labels go by digit at all
OTHER_SHAPES = (
    "A run gives a score for each class of a 28×28 image, but this model goes from inputs of size "
    "{} to outputs of size {}."
)
NEEDS_MORE = "It gives no scores when it is called with images alone, as `model(images)`."


@dataclass(frozen=True)
class Recognised:
    past: Past
    trial: tuple[Tensor, Tensor]  # images in 0..1, and the same as the model was given them


@dataclass(frozen=True)
class Pairs:
    """Those of a sample's inputs that were made from MNIST's images, beside the originals."""

    images: Tensor
    digits: Tensor
    given: Batch


def recognise(
    training: Batch, test: Batch | None, model: nn.Module, outputs: int, past: Past, augmented: bool
) -> Recognised:
    """`model` is a copy in evaluation mode, and `past` says if it learnt MNIST's test images."""
    wiring = _connected(model, training.inputs, outputs)
    tested = _pairs(test) if test else None
    # A test with labels tells all that a slow search for augmented images would.
    is_told = augmented and tested is not None and tested.given.labels is not None
    trained = _pairs(training, may_search=not is_told)
    found = [pairs for pairs in (trained, tested) if pairs]
    if found and (classes := _classes_of_digits(found, outputs)):
        wiring, trial = _like_mnists(trained, tested, training, wiring, augmented)
        dataset = other_classes.from_digits(classes, outputs)
        return Recognised(replace(past, dataset=dataset, wiring=wiring), trial)

    given = (test or training).inputs
    wiring = _by_range(replace(wiring, fit="pad" if wiring.side == SIDE else "resize"), given)
    reads_digits = outputs == len(DIGITS) and _reads_digits(model, wiring)
    if reads_digits and (augmented or not test):  # they were changed past recognition
        return Recognised(replace(past, dataset=Dataset(), wiring=wiring), _own_trial(wiring))
    if type(training.source).__name__ == "MNIST" and not found:
        raise UserError(PREPARED)
    names = DIGITS if reads_digits else other_classes.names_in(training.source, outputs)
    own = other_classes.from_samples(training, test, wiring, names, augmented)
    trial = other_classes.originals(given[:LOOKED_UP], wiring) / 255, given[:LOOKED_UP]
    return Recognised(replace(own, learnt_test=own.learnt_test or past.learnt_test), trial)


def refuse_other_shapes(inputs: tuple[int, ...], outputs: tuple[int, ...]) -> None:
    if not _side(inputs) or len(outputs) != 1 or not 2 <= outputs[0] <= MAX_CLASSES:
        sizes = ("×".join(map(str, shape or (1,))) for shape in (inputs, outputs))
        raise UserError(OTHER_SHAPES.format(*sizes))


def _side(shape: tuple[int, ...]) -> int:
    """0 unless it is that of a square image, as large as ours or larger."""
    pixels = math.prod(shape[1:] if len(shape) == 3 and shape[0] == 3 else shape)  # of a colour
    side = math.isqrt(pixels)
    return side if side >= SIDE and side * side == pixels else 0


@torch.no_grad()
def _connected(model: nn.Module, inputs: Tensor, outputs: int) -> Wiring:
    """All of the wiring but its scaling."""
    shape, subject = tuple(inputs.shape[1:]), Subject(model, outputs, Lines(LiveSource(model)))
    wiring = Wiring(shape, side=_side(shape))
    trial = subject.run(inputs[[0, -1]], wiring)
    if not trial.worked:
        raise UserError(NEEDS_MORE)
    return replace(wiring, output=trial.key, spare=not subject.run(inputs[[0]], wiring).worked)


def _pairs(sample: Batch, may_search: bool = True) -> Pairs | None:
    given = sample[:: 1 + len(sample.inputs) // LOOKED_UP]
    numbers = mnist_index.numbers_of(mnist_index.excerpt(given.inputs))
    known = mnist_index.unmistakable()[numbers]
    names = list(getattr(sample.source, "classes", ())) or DIGITS
    is_worth_a_search = may_search and known.mean() < 0.5 and str(names[0])[:1].isdigit()
    if is_worth_a_search and (grey := nearest.as_grey(given.inputs)) is not None:
        numbers = nearest.numbers_of(grey)
        known = numbers != mnist_index.UNKNOWN
    if known.mean() < MNISTS_SHARE:
        return None
    train, test = mnist_index.all_images()
    originals = [train[n] if n < len(train) else test[n - len(train)] for n in numbers[known]]
    digits = torch.from_numpy(mnist_index.digits_of(numbers[known]))
    return Pairs(torch.stack(originals)[:, None] / 255, digits, given[torch.from_numpy(known)])


def _classes_of_digits(found: list[Pairs], outputs: int) -> list[int | None] | None:
    """Each digit's class, or None for one that was left out. None if labels do not go by digit."""
    votes = torch.zeros(10, outputs)
    for pairs in found:
        if (labels := pairs.given.labels) is not None:
            valid = (labels >= 0) & (labels < outputs)
            votes.index_put_((pairs.digits[valid], labels[valid]), torch.ones(1), accumulate=True)
    goes_by_digit = votes.amax(dim=1).sum() >= AGREED * votes.sum() > 0
    # A few false matches must not bring in a digit that was left out.
    classes = [int(row.argmax()) if row.max() > votes.sum() / 100 else None for row in votes]
    is_plain = all(label in (digit, None) for digit, label in enumerate(classes))
    if outputs == 10 and (is_plain or not goes_by_digit):
        return list(range(10))
    return classes if goes_by_digit else None


def _like_mnists(
    trained: Pairs | None, tested: Pairs | None, training: Batch, wiring: Wiring, augmented: bool
) -> tuple[Wiring, tuple[Tensor, Tensor]]:
    found = [pairs for pairs in (trained, tested) if pairs]
    for pairs in found:
        fitted, errors = _fitted(wiring, pairs)
        if errors.median() < EXACT:
            right = errors < 2 * EXACT  # the others were matched wrongly
            return fitted, (pairs.images[right], pairs.given.inputs[right])

    # A run rightly leaves out changes made at random. It must not leave out any other.
    moved = _paper_varies(fitted, pairs)
    if not ((augmented and moved) if tested else (augmented or moved)):
        return fitted, (pairs.images, pairs.given.inputs)
    if (training.inputs == training.inputs.median()).float().mean() > PLAIN_PAPER:
        fitted = _by_range(fitted, training.inputs)
    return fitted, _own_trial(fitted)


def _fitted(wiring: Wiring, pairs: Pairs) -> tuple[Wiring, Tensor]:
    """The wiring that comes closest to making the inputs, and how far it is off for each."""
    given, choices = pairs.given.inputs.flatten(1).double(), []
    for fit in ("pad", "resize"):
        plain = replace(wiring, mean=0, std=1, fit=fit, spare=False)
        pixels = plain.inputs(pairs.images).flatten(1).double()
        rows = torch.ones(len(given), dtype=torch.bool)
        for _ in range(2):  # the second time, without those that were matched wrongly
            x, y = pixels[rows], given[rows]
            slope = ((x - x.mean()) * y).mean() / x.var(correction=0)
            paper = y.mean() - slope * x.mean()
            errors = (paper + slope * pixels - given).square().mean(dim=1).sqrt() / given.std()
            rows = errors <= errors.median() * 2 + 1e-6
        choices.append((_scaled(replace(wiring, fit=fit), paper, paper + slope), errors))
    return min(choices, key=lambda choice: choice[1].median())


def _paper_varies(wiring: Wiring, pairs: Pairs) -> bool:
    """Shifts, turns and noise put ink on the paper, and in another place in each image."""
    is_ink = replace(wiring, mean=0, std=1, spare=False).inputs(pairs.images) > 0
    paper = pairs.given.inputs.masked_fill(is_ink, math.nan)
    changes = (paper - paper.nanmedian(dim=0).values).square().flatten(1).nanmean(dim=1).sqrt()
    return bool(changes.median() > EXACT * pairs.given.inputs.std())


def _by_range(wiring: Wiring, inputs: Tensor) -> Wiring:
    """Most of an image is paper, which may be light or dark."""
    low, high = inputs.aminmax()
    if not low < high:
        raise UserError("Its images are all blank, or hold NaN.")
    is_dark_ink = inputs.median() > (low + high) / 2
    return _scaled(wiring, high, low) if is_dark_ink else _scaled(wiring, low, high)


def _scaled(wiring: Wiring, paper: Tensor, ink: Tensor) -> Wiring:
    std, mean = float(1 / (ink - paper)), float(-paper / (ink - paper))
    is_bytes = round(1 / abs(std), 2) == 255
    std = math.copysign(1 / 255, std) if is_bytes else float(f"{std:.5g}")
    return replace(wiring, mean=round(mean, 5) + 0, std=std)


def _reads_digits(model: nn.Module, wiring: Wiring) -> bool:
    digits = Dataset().validation[:LOOKED_UP]
    logits = logits_of(Classifier(model, wiring), digits.images)
    return scaling.share_right(logits, digits) >= READS_DIGITS


def _own_trial(wiring: Wiring) -> tuple[Tensor, Tensor]:
    """For a loop that showed no unchanged image."""
    images = Dataset().validation.images[:LOOKED_UP] / 255
    return images, replace(wiring, spare=False).inputs(images)
