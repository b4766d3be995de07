"""Mistakes in what a loop is given. Each rule gives the evidence and the fix, or else None."""

import math

import numpy as np

Range = tuple[float, float]  # the values of paper and of ink

MIN_LABELS = 300  # before their fit to the images is judged
UNRELATED = 0.2  # of the way from always giving the commonest label to getting all right
HUGE_PIXELS = 50


def trained_on_test(count: int, name: str) -> str | None:
    if not count:
        return None
    return (
        f"The model learns from {name}'s test images ({count:,} so far), so they can no longer "
        "test it. Train only on the set with `train=True`."
    )


def tested_on_train(count: int) -> str:
    return (
        f"Every score comes from images that the model has learnt ({count:,} here), so it says "
        "nothing about new ones. Test on a set that is kept out of training, such as the one "
        "with `train=False`."
    )


def augmented_test(transform: str) -> str:
    return (
        f"`{transform}` changes the test images at random, so the score is too low, and differs "
        "each time. Augment only the training images, and give the test a transform of its own."
    )


def same_batch(steps: int, size: int, total: int) -> str:
    return (
        f"This starts the DataLoader again on each step, so {steps} steps in a row had the same "
        f"{size:,} of its {total:,} examples. Write `for images, labels in loader:` instead."
    )


def scaling_mismatch(trained_on: Range | None, tested_on: Range | None) -> str | None:
    if not trained_on or not tested_on:
        return None
    (low, high), (test_low, test_high) = trained_on, tested_on
    if not max(abs(low - test_low), abs(high - test_high)) > 0.4 * (high - low) > 0:
        return None
    return (
        f"These images have pixels from {test_low:.3g} to {test_high:.3g}, but those in training "
        f"went from {low:.3g} to {high:.3g}. Scale both alike, with the same `Normalize`."
    )


def unscaled(
    ink: float, losses: list[float], accuracy: float | None, batches: int, is_over: bool
) -> str | None:
    """`ink` is what the first layer gets. Adam or batch norm may well cope with 255."""
    if ink < HUGE_PIXELS:
        return None
    is_thrown = max(losses) > 2 * losses[0]
    if not all(map(math.isfinite, losses)):
        harm = "the loss has become NaN or infinite"
    elif accuracy is None or batches < (20 if is_over else 100):
        return None
    elif accuracy < ((0.9 if is_thrown else 0.7) if is_over else 0.4):
        harm = f"it gets only {accuracy:.0%} right after {batches:,} batches"
    else:
        return None
    return (
        f"The model is given pixels up to {ink:.0f}, which makes its steps far too large: {harm}. "
        "Scale them to 0..1 with `images / 255`, as `ToTensor` does."
    )


def unshuffled(labels: np.ndarray, step_size: float) -> str | None:
    if len(labels) < 100:
        return None
    stretch = len(labels) / (1 + np.count_nonzero(np.diff(labels)))
    if stretch < max(10, 1.5 * step_size) or _commonest(labels) >= 0.7:  # one class is just rare
        return None
    return (
        f"Batches come sorted by class, about {stretch:,.0f} examples of one in a row, so the "
        "model forgets each class as it learns the next. Give the DataLoader `shuffle=True`, or "
        "take rows in the order of `torch.randperm`."
    )


def wrong_labels(digits: np.ndarray, labels: np.ndarray, guesses: np.ndarray) -> str | None:
    """Merged or renamed classes follow from the digit, and other true labels can be learnt."""
    if len(labels) < MIN_LABELS or (commonest := _commonest(labels)) > 0.8:
        return None
    groups = {digit: labels[digits == digit] for digit in np.unique(digits)}
    by_digit = sum(_commonest(group) * len(group) for group in groups.values()) / len(labels)
    by_model = (guesses == labels)[len(labels) // 2 :].mean()
    if len(groups) < 2 or max(by_digit, by_model) > commonest + UNRELATED * (1 - commonest):
        return None
    digit = max(groups, key=lambda digit: len(groups[digit]))
    return (
        f"The labels do not belong to these images: the first that show a {digit} are labelled "
        f"{', '.join(map(str, groups[digit][:8]))}. Shuffle, sort and split images and labels "
        "with the same rows, as in `x[rows], y[rows]`."
    )


def _commonest(labels: np.ndarray) -> float:
    return np.unique(labels, return_counts=True)[1].max() / len(labels)
