import math

import numpy as np
import pytest

from mnist_app.checkup import data_rules

DIGITS = np.random.default_rng(0).integers(10, size=1000)


def test_ranges_must_differ_by_much():
    assert data_rules.scaling_mismatch((-0.42, 2.82), (-0.45, 3.1)) is None
    assert "from 0 to 1" in data_rules.scaling_mismatch((-0.42, 2.82), (0, 1))


def test_sorted_classes_are_no_mistake_if_one_is_most_of_them():
    assert data_rules.unshuffled(np.repeat([0, 1], [900, 100]), 16) is None
    assert "sorted by class" in data_rules.unshuffled(np.sort(DIGITS), 16)


@pytest.mark.parametrize(
    ("labels", "is_wrong"), [(DIGITS % 2, False), (9 - DIGITS, False), (DIGITS[::-1], True)]
)
def test_labels_are_wrong_only_if_they_do_not_follow_from_the_digit(labels, is_wrong):
    assert bool(data_rules.wrong_labels(DIGITS, labels, np.zeros(1000))) == is_wrong


@pytest.mark.parametrize(
    ("ink", "losses", "accuracy", "is_named"),
    [
        (255, [20, math.nan], None, True),
        (255, [20, 900, 0.6], 0.85, True),
        (255, [20, 0.6], 0.85, False),
        (2.8, [2.3, 2.3], 0.1, False),
    ],
)
def test_large_pixels_are_named_only_if_training_suffers(ink, losses, accuracy, is_named):
    assert bool(data_rules.unscaled(ink, losses, accuracy, 500, is_over=True)) == is_named
