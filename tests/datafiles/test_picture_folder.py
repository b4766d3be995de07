import pytest
import torch

from mnist_app.data.examples import to_bytes
from mnist_app.datafiles import picture_folder
from mnist_app.errors import UserError
from mnist_app.handwriting import symbol
from tests.support import encode, picture

SEVEN = picture("7").reduce(4)


@pytest.fixture
def read(tmp_path):
    def read(*paths, data=None):
        for path in paths:
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(encode(SEVEN) if data is None else data)
        return picture_folder.read(tmp_path)

    return read


def test_pictures_are_read_as_ink_and_clutter_is_passed_over(read):
    clutter = ["star/.DS_Store", "star/Thumbs.db", "__MACOSX/star/a.png", "README.md"]
    examples = read("star/a.png", "star/ada/b.PNG", "train/c.png", *clutter)
    assert examples.labels == ["star", "star", "train"] and examples.splits == [None] * 3
    assert torch.equal(examples.images[0], to_bytes(symbol.from_picture(SEVEN)))


@pytest.mark.parametrize(
    ("paths", "sides"),
    [
        (["Test/a/1.png", "train/a/1.png", "val/a/1.png"], ["test", "train", "validation"]),
        (["zip/testing/a/1.png", "zip/training/a/1.png"], ["test", "train"]),
        (["train/a/1.png"], [None]),
    ],
)
def test_train_and_test_folders_are_honoured(read, paths, sides):
    examples = read(*paths)
    assert examples.splits == sides and set(examples.labels) == {"a"}


@pytest.mark.parametrize(
    ("paths", "data", "cause"),
    [
        (["1.png"], None, "a folder of pictures for each label"),
        (["star/1.png"], b"text", r"1\.png: This is not a picture"),
        (["star/1.png"], encode(picture("7", ink="white")), r"1\.png: .*no ink"),
        (["star/1.png", "moon/notes.txt"], None, "moon has no pictures"),
        (["train/a/1.png", "test/1.png"], None, "test has no labels"),
        (["a/1.png", "a/2.png", "b/3.png"], b"", "more than 2 pictures"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(read, monkeypatch, paths, data, cause):
    monkeypatch.setattr(picture_folder, "MAX_EXAMPLES", 2)
    with pytest.raises(UserError, match=cause):
        read(*paths, data=data)
