"""A data set's rules hold for any mix of sources, and through fine-tuning."""

import random
from collections import Counter
from dataclasses import replace

import pytest
import torch

from mnist_app.data import examples_file, mnist
from mnist_app.data.classes import DIGITS
from mnist_app.data.dataset import Dataset, combine
from mnist_app.data.examples import NONE, Examples, among
from mnist_app.errors import UserError
from mnist_app.runs import store
from tests.support import ROOT

SPLITS = ("train", "validation", "test")


def noise(counts, seed=0):
    """So many images of each class, sorted by class."""
    labels = [label for label, count in counts.items() for _ in range(count)]
    generator = torch.Generator().manual_seed(seed)
    images = torch.randint(256, (len(labels), 1, 28, 28), generator=generator).byte()
    return Examples(images, labels, [None] * len(labels))


def from_mnist(part, first, count=300):
    images, labels = (tensor[first : first + count] for tensor in mnist.load(part))
    return Examples(images, [str(label) for label in labels.tolist()], [None] * count)


def without(examples, label):
    return examples.where(torch.tensor([its != label for its in examples.labels]))


def keys(images):
    return [image.tobytes() for image in images.numpy()]


def splits_by_image(dataset):
    found = [(key, split) for split in SPLITS for key in keys(getattr(dataset, split).images)]
    assert Counter(split for _, split in found) == Counter({s: dataset.size(s) for s in SPLITS})
    assert len(dict(found)) == len(found)
    return dict(found)


@pytest.mark.parametrize("seed", range(6))
def test_no_image_is_in_two_splits_or_changes_split_in_fine_tuning(seed):
    choose = random.Random(seed)

    def some_sources():
        offered = {
            "train.csv": from_mnist("train", choose.choice([0, 100, 54_900])),
            "test.csv": from_mnist("test", choose.choice([0, 100])),
            "collection:a": noise({"1": choose.randint(20, 60), "x": 30}),
            "b/": noise({"1": 20, "y": 40}, seed=choose.randint(0, 1)),
        }
        return dict(choose.sample(list(offered.items()), 2))

    parent = combine(some_sources() | ({"mnist": NONE} if seed % 3 == 0 else {}))
    child = combine(some_sources() | ({"mnist": NONE} if seed % 3 == 1 else {}), parent)
    before, after = splits_by_image(parent), splits_by_image(child)
    assert all(after[key] == before[key] for key in before.keys() & after.keys())


@pytest.mark.parametrize("seed", range(4))
def test_any_first_part_of_a_split_has_each_source_and_class_in_proportion(seed):
    choose = random.Random(seed)
    parts = {
        f"collection:{number}": noise(
            {label: choose.randint(20, 900) for label in choose.sample("01abc", 2)}, number
        )
        for number in range(choose.randint(1, 3))
    }
    dataset = combine(parts | ({"mnist": NONE} if seed % 2 else {}))
    source_of = {key: name for name in parts for key in keys(parts[name].images)}
    for name in SPLITS:
        split = getattr(dataset, name)
        sources = [source_of.get(key) for key in keys(split.images)]
        assert dataset.is_own(name).tolist() == [source is not None for source in sources]
        groups = list(zip(sources, split.labels.tolist(), strict=True))
        whole = Counter(groups)
        for size in choose.choices(range(len(split)), k=5):
            part = Counter(groups[:size])
            for group, count in whole.items():
                share = count / len(split)
                assert abs(part[group] - share * size) <= 1 + share * len(whole)


def test_plain_mnist_keeps_its_order():
    images, _ = mnist.load("train")
    assert torch.equal(torch.cat([Dataset().train.images, Dataset().validation.images]), images)


@pytest.mark.parametrize("parent", [None, Dataset()])
def test_copies_of_test_images_stay_out_of_training_with_a_note(parent):
    copies = from_mnist("test", 0)
    dataset = combine({"copies.csv": copies} | ({} if parent else {"mnist": NONE}), parent)
    assert not among(copies.images, dataset.train.images).any() and len(dataset.test) == 10_000
    assert "300 images of copies.csv are also in mnist" in dataset.notes[0]


def test_a_readers_notes_reach_the_data_set():
    examples = replace(noise({"a": 3, "b": 3}), notes=("Odd.",))
    assert combine({"mine.csv": examples}).notes == ("mine.csv: Odd.",)


def test_a_collection_as_it_is_now_replaces_the_parents_copy(tmp_path):
    shapes, other = noise({"a": 20, "b": 20, "c": 20}), noise({"b": 9, "d": 9}, seed=1)
    parent = combine({"collection:shapes": shapes, "collection:other": other})
    (tmp_path / "stored").write_bytes(examples_file.encode(parent.own))
    parent = replace(parent, own=examples_file.read(tmp_path / "stored", parent.sources, True))
    now = without(shapes, "a").where(torch.arange(40) > 0)
    child = combine({"collection:shapes": now}, parent)
    assert child.classes == ("b", "c", "d") and 'no longer knows "a"' in child.notes[0]
    assert set(keys(child.own.images)) == {*keys(now.images), *keys(other.images)}


def test_a_renamed_class_replaces_the_old_one():
    parent = combine({"collection:shapes": noise({"a": 9, "b": 9})})
    assert combine({"collection:shapes": noise({"a": 9, "z": 9})}, parent).classes == ("a", "z")


def test_deleted_corrections_are_gone_from_a_format_2_parent():
    parent = store.dataset_of(ROOT / "tests/runs/format-2/runs/fine-tuned")
    child = combine({"collection:corrections": noise({"4": 1})}, parent)
    assert len(parent.own.labels) == 8 and child.own.labels == ["4"] and child.classes == DIGITS


@pytest.mark.parametrize(("fine_tuned", "left"), [(False, 16), (True, 18)])
def test_an_old_file_of_two_sources_is_told_apart_or_gets_a_note(tmp_path, fine_tuned, left):
    first, second = noise({"a": 5, "b": 5}), noise({"a": 4, "b": 4}, seed=1)
    parent = combine({"collection:1": first, "collection:2": second})
    (tmp_path / "old").write_bytes(examples_file.encode(replace(parent.own, sources=None)))
    parent = replace(parent, own=examples_file.read(tmp_path / "old", parent.sources, fine_tuned))
    child = combine({"collection:1": first.where(torch.arange(10) > 1)}, parent)
    assert len(child.own.labels) == left and bool(child.notes) == fine_tuned


def test_new_classes_are_added_unless_none_is_shared():
    some = combine({"collection:mine": noise({"7": 1, "star": 3})}, Dataset())
    assert some.classes == (*DIGITS, "star") and some.built_in == ["mnist"]
    none = combine({"collection:mine": noise({"moon": 3, "star": 3})}, Dataset())
    assert none.classes == ("moon", "star") and "last layer is new" in none.notes[0]


@pytest.mark.parametrize("name", ["collection:shapes", "more.jsonl"])
def test_a_parent_without_its_examples_needs_some_of_every_class(name):
    parent = Dataset(("a", "b", "c"), {"collection:shapes": 48})
    with pytest.raises(UserError, match=r'would forget "b", "c"\. Add "collection:shapes"'):
        combine({name: noise({"a": 5})}, parent)
    assert combine({name: noise({"a": 5, "b": 2, "c": 2})}, parent).classes == parent.classes
