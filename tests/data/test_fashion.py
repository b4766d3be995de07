"""The download, against a loopback mirror that serves a tiny stand-in."""

import gzip
import hashlib
import socket
import struct

import pytest

from mnist_app.data import fashion
from mnist_app.errors import UserError
from tests.support import file_server

IMAGES = struct.pack(">4I", 0x803, 2, 28, 28) + bytes([3] * 784 + [200] * 784)
LABELS = struct.pack(">2I", 0x801, 2) + bytes([9, 4])
LAST = "t10k-labels-idx1-ubyte.gz"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    (tmp_path / "mirror").mkdir()
    for name in fashion.CHECKSUMS:
        data = IMAGES if "images" in name else LABELS
        (tmp_path / "mirror" / name).write_bytes(gzip.compress(data))
        monkeypatch.setitem(fashion.CHECKSUMS, name, hashlib.sha256(data).hexdigest())
    with file_server(tmp_path / "mirror") as url:
        monkeypatch.setenv("MNIST_APP_FASHION_URL", url)
        yield tmp_path / "mirror"


def test_it_is_downloaded_once_and_only_when_asked(mirror):
    with pytest.raises(UserError, match="not on this machine"):
        fashion.load("test")
    progress = []
    fashion.download(progress.append)
    assert len(progress) >= 4 and progress == sorted(progress)
    (mirror / LAST).unlink()
    fashion.download()
    images, labels = fashion.load("test")
    assert images[:, 0, 5, 5].tolist() == [3, 200]
    assert [fashion.CLASSES[label] for label in labels] == ["Ankle boot", "Coat"]

    (fashion.folder() / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(LABELS[:-1]))
    with pytest.raises(UserError, match=r"damaged\. Delete"):
        fashion.load("train")


@pytest.mark.parametrize(
    "served",
    [None, b"<html>", gzip.compress(LABELS)[:-9], gzip.compress(LABELS[:-1] + b"\0")],
    ids=["missing", "a web page", "cut short", "altered"],
)
def test_one_bad_file_leaves_nothing_behind(mirror, served):
    (mirror / LAST).unlink()
    if served:
        (mirror / LAST).write_bytes(served)
    with pytest.raises(UserError, match=LAST):
        fashion.download()
    assert not fashion.present() and not any(fashion.folder().iterdir())


def test_a_silent_mirror_is_given_up(monkeypatch):
    monkeypatch.setattr(fashion, "TIMEOUT", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MNIST_APP_FASHION_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(UserError, match="timed out"):
            fashion.download()
