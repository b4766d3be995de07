"""The wheel that an export carries."""

import io
import zipfile
from importlib import metadata

import pytest

from mnist_app import paths
from mnist_app.sharing import package
from tests.support import ROOT

STRAYS = [
    "mnist_app/.env",
    "mnist_app/models/my_exam.py",
    "mnist_app/assets/mnist/my-digit.png",
    "mnist_app/checkpoints/MyModule/examples.safetensors",
    "mnist_app/checkpoints/Mine/weights.safetensors",
]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no clone")
def test_the_list_has_every_file_of_the_package():
    mend = "Run `python -m mnist_app.cli.rebuild files`."
    assert package.LIST.read_text() == package.tracked(), mend


def test_unpacked_it_makes_the_same_wheel_again_with_nothing_of_the_owners(tmp_path, monkeypatch):
    wheel = package.wheel()
    zipfile.ZipFile(io.BytesIO(wheel)).extractall(tmp_path)
    (installed,) = metadata.distributions(path=[str(tmp_path)])
    assert (installed.name, installed.requires) == ("mnist-app", package.PROJECT["dependencies"])
    assert installed.entry_points["mnist-app"].value == "mnist_app.cli:main"
    assert all(file.locate().stat().st_size == file.size for file in installed.files if file.hash)

    (tmp_path / f"{package.RELEASE}.dist-info/direct_url.json").write_text("file:///home/ada")
    for stray in STRAYS:
        (tmp_path / stray).parent.mkdir(exist_ok=True)
        (tmp_path / stray).write_text("private")
    monkeypatch.setattr(paths, "PACKAGE", tmp_path / "mnist_app")
    assert package.wheel() == wheel
