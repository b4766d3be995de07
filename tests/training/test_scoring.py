from dataclasses import replace

import pytest
import torch

from mnist_app.data.dataset import Dataset, Split
from mnist_app.data.examples import Examples
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.training import scoring


def pictures(shade, source="greek/", splits=("train", "test")):
    images = torch.tensor([shade, shade + 1], dtype=torch.uint8).view(2, 1, 1, 1)
    own = Examples(images.repeat(1, 1, 28, 28), ["a", "b"], list(splits), (), [source] * 2)
    return Dataset(("a", "b"), {source: 2}, own)


def parent_of(dataset, **record):
    parent = store.snapshot(shipped()["MyModule"])
    return replace(parent, run=parent.run.with_(data=dataset.sources, **record), dataset=dataset)


@pytest.mark.parametrize(
    ("elsewhere", "data", "doubt"),
    [
        (True, pictures(50), True),
        (True, pictures(10), False),
        (True, pictures(50, "other/"), False),
        (False, pictures(50), False),
    ],
)
def test_a_folder_that_another_loop_read_in_its_own_way_gives_no_test(elsewhere, data, doubt):
    parent = parent_of(pictures(10), trained_elsewhere=elsewhere)
    assert scoring.may_know_the_test(data, parent) == doubt


@pytest.mark.parametrize(("elsewhere", "second"), [(False, "test"), (True, "train")])
def test_nothing_that_the_parent_may_have_learnt_is_held_back(elsewhere, second):
    parent = parent_of(pictures(10, splits=("train", "validation")), trained_elsewhere=elsewhere)
    child = scoring.unlearnt(pictures(10, splits=("test", "test")), parent)
    assert child.own.splits == ["train", second]


def test_confusion_has_a_row_for_each_label_and_the_boldest_mistake_comes_first():
    run = store.read(shipped()["MyModule"]).with_(classes=("a", "b"))
    test = Split(torch.zeros(2, 1, 28, 28).byte(), torch.tensor([0, 0]))
    fields = scoring.tested(run, torch.tensor([[0.0, 1], [0, 3]]), test, torch.zeros(2))
    assert fields["confusion"] == [[0, 2], [0, 0]]
    assert fields["mistakes"][0][3] > fields["mistakes"][1][3]


@pytest.mark.parametrize(("doubt", "words"), [(False, "held-back"), (True, "that it trained on")])
def test_examples_that_it_may_know_are_not_called_held_back(doubt, words):
    data = pictures(10)
    parent = parent_of(data, trained_elsewhere=True, test_unknown=doubt)
    [change] = scoring._changes(parent.run, parent.rebuild(), data, parent, "cpu")
    assert words in change.on
