from dataclasses import replace

import torch

from mnist_app.data.dataset import combine
from mnist_app.data.examples import Examples, twins

IMAGES = torch.randint(1, 255, (32, 1, 28, 28), generator=torch.Generator().manual_seed(0)).byte()
REDRAWN = IMAGES.clone()
REDRAWN[:, 0, 5, 5] += 1


def test_twins_differ_only_by_rounding():
    assert twins(REDRAWN[[7, 2]], IMAGES).tolist() == [7, 2]
    assert twins(IMAGES[:2].flip(3), IMAGES).tolist() == [-1, -1]
    assert twins(IMAGES[:1], IMAGES[:0]).tolist() == [-1]


def test_a_drawing_that_is_rounded_another_way_keeps_its_split():
    drawn = Examples(IMAGES, ["a", "b"] * 16, [None] * 32)
    parent = combine({"collection:mine": drawn})
    again = replace(drawn, images=REDRAWN)
    for parts in ({"collection:mine": again}, {"mine.jsonl": again}, {}):
        child = combine(parts, parent, {"collection:mine": again})
        assert torch.equal(child.own.images, parent.own.images)
        assert child.own.splits == parent.own.splits
