import json
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.data.classes import DIGITS, in_order
from mnist_app.data.dataset import Dataset
from mnist_app.data.examples import Examples, pool
from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from tests.runs.making import OUTLINES, drawing_file

STAR = {"star": [OUTLINES["star"]]}


def examples(numbers):
    """The same number gives the same image, whose class is its last bit."""
    images = torch.tensor(numbers, dtype=torch.uint8).view(-1, 1, 1, 1).repeat(1, 1, 28, 28)
    return Examples(images, [str(number % 2) for number in numbers], [None] * len(numbers))


def splits(pooled):
    return dict(zip(pooled.images[:, 0, 0, 0].tolist(), pooled.splits, strict=True))


numbers = st.lists(st.integers(0, 255), min_size=1, max_size=200)


@given(numbers)
def test_a_split_is_stratified_has_each_image_once_and_ignores_their_order(given):
    pooled = pool([examples(given)])
    assert len(pooled.labels) == len(set(given))
    assert splits(pooled) == splits(pool([examples(given[::-1]), examples(given)]))
    tested = Counter(str(number % 2) for number, split in splits(pooled).items() if split == "test")
    assert all(tested[label] == count // 8 for label, count in Counter(pooled.labels).items())


@given(numbers, numbers)
def test_what_a_parent_has_seen_stays_in_its_split(first, later):
    earlier = pool([examples(first)])
    assert splits(pool([examples(later + first)], earlier)).items() >= splits(earlier).items()


def test_mnist_has_three_splits_that_do_not_overlap():
    mnist = Dataset()
    assert [len(mnist.train), len(mnist.validation), len(mnist.test)] == [55_000, 5000, 10_000]
    assert mnist.test.labels[:5].tolist() == [7, 2, 1, 0, 4] and mnist.classes == DIGITS
    assert not torch.equal(mnist.train.images[-1], mnist.validation.images[0])


def test_sources_are_joined_and_named_without_their_folders(tmp_path, home):
    first = drawing_file(tmp_path / "a/shapes.jsonl", each=8)
    second = drawing_file(tmp_path / "b/shapes.jsonl", STAR, first_seed=8)
    drawing_file(home / "collections/mine.jsonl", STAR, first_seed=20)
    dataset = sources.load(["mnist", str(first), str(second), "mine", "collection:mine"])
    assert dataset.classes == (*DIGITS, "heart", "house", "star")
    assert list(dataset.sources) == ["mnist", "shapes.jsonl", "shapes.jsonl (2)", "collection:mine"]
    assert sorted(dataset.own_split("test").labels.tolist()) == [10, 11, 12, 12]
    assert len(dataset.test) == dataset.size("test") == 10_004


def test_classes_sort_as_people_sort():
    assert in_order(["b10", "B2", "a", "10", "9"]) == ("9", "10", "a", "B2", "b10")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("", 'only one class, "star"'),
        (json.dumps({"label": "moon", "strokes": [[[0, 0], [9, 9]]]}), '"moon" has 1'),
        ("{oops", "set.jsonl, line 6: This is not one JSON object"),
        (json.dumps({"strokes": [[[0, 0], [9, 9]]]}), "line 6: The label must be a name"),
    ],
)
def test_what_is_wrong_with_a_set_is_named(tmp_path, more, cause):
    file = drawing_file(tmp_path / "set.jsonl", STAR)
    file.write_text(file.read_text() + more)
    with pytest.raises(UserError, match=cause):
        sources.load([str(file)])


def test_an_empty_or_missing_file_and_too_many_classes_are_named(tmp_path):
    (tmp_path / "empty.jsonl").touch()
    drawing_file(tmp_path / "many.jsonl", {n: [[(0, 0), (n, 99), (99, 0)]] for n in range(101)}, 1)
    for name, cause in {"empty": "holds no", "absent": "No such", "many": "has 101"}.items():
        with pytest.raises(UserError, match=f"{name}.jsonl.*{cause}"):
            sources.load([str(tmp_path / f"{name}.jsonl")])
