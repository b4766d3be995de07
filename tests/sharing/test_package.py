"""The wheel that an export carries."""

import io
import shutil
import subprocess
import zipfile
from importlib import metadata

import pytest

from mnist_app import paths
from mnist_app.sharing import package
from tests.support import ROOT

STRAYS = [
    "mnist_app/.env",
    "mnist_app/.ipynb_checkpoints/paths-checkpoint.py",
    "mnist_app/notes.txt",
    "mnist_app/__pycache__/paths.cpython-311.pyc",
    "assets/mnist/my-digit.png",
    "checkpoints/MyModule/examples.safetensors",
]
LIKE_OURS = ["mnist_app/models/my_exam.py", "checkpoints/Mine/weights.safetensors"]
OURS = ["LICENSE", "checkpoints/MyModule/run.json", "mnist_app/paths.py", "pyproject.toml"]


def checkout_with(names, folder, monkeypatch):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    monkeypatch.setattr(paths, "PACKAGE", folder / "mnist_app")


def test_stray_files_stay_out(tmp_path, monkeypatch):
    checkout_with(OURS + STRAYS, tmp_path, monkeypatch)
    assert list(package.files()) == OURS


@pytest.mark.skipif(not shutil.which("git"), reason="Git is not on PATH")
def test_in_a_clone_so_do_those_that_look_like_ours(tmp_path, monkeypatch):
    checkout_with(OURS + STRAYS + LIKE_OURS, tmp_path, monkeypatch)
    (tmp_path / ".gitignore").write_text("my_exam.py")
    for words in (["init", "-q"], ["add", *OURS]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True)
    assert list(package.files()) == OURS


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no clone")
def test_every_file_of_the_project_is_of_a_kind_that_goes_in():
    command = ["git", "ls-files", "--", "mnist_app", *package.BUNDLED]
    tracked = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert list(package.files()) == sorted(tracked)


def test_unpacked_it_makes_the_same_wheel_again(tmp_path, monkeypatch):
    wheel = package.wheel()
    zipfile.ZipFile(io.BytesIO(wheel)).extractall(tmp_path)
    (installed,) = metadata.distributions(path=[str(tmp_path)])
    assert (installed.name, installed.requires) == ("mnist-app", package.PROJECT["dependencies"])
    assert installed.entry_points["mnist-app"].value == "mnist_app.cli:main"
    assert all(file.locate().stat().st_size == file.size for file in installed.files if file.hash)

    (tmp_path / f"{package.RELEASE}.dist-info/direct_url.json").write_text("file:///home/ada")
    monkeypatch.setattr(paths, "PACKAGE", tmp_path / "mnist_app")
    assert package.wheel() == wheel
