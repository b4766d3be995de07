from types import SimpleNamespace

import torch

from mnist_app.watching import samples
from mnist_app.watching.samples import Samples


def batch(number, size=10):
    return torch.full((size, 784), float(number)), torch.full((size,), number)


def test_a_few_batches_are_kept_from_the_whole_of_the_training(monkeypatch):
    monkeypatch.setattr(samples, "MAX_TRAINED", 100)
    kept = Samples()
    for number in filter(kept.wants, range(1000)):
        kept.trained(*batch(number), None)
    numbers = kept.of_training().labels.unique().tolist()
    assert 5 <= len(numbers) <= 10 and numbers[0] == 0 and numbers[-1] > 800


def test_only_the_latest_test_is_kept_and_a_test_set_goes_before_validation():
    kept, test_set = Samples(), SimpleNamespace(train=False)
    others = [SimpleNamespace() for _ in range(5)]
    for seen, validation in enumerate(others):
        kept.tested(*batch(seen), test_set, seen)
        kept.tested(*batch(99), validation, seen)
    assert kept.of_test().labels.tolist() == [4] * 10 and len(kept.tests) == 2
