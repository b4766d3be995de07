"""What holds for every format."""

import errno
import hashlib
import json
import re
import sys
from pathlib import Path

import pytest

from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.record import pixels_of
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import exports
from mnist_app.sharing.exports import MANIFEST, export
from mnist_app.sharing.formats import FORMATS

MY_MODULE, QUICK_NET = shipped()["MyModule"], shipped()["QuickNet"]


def read_all(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def reveals_drawings(files, run_folder):
    images = store.dataset_of(run_folder).own.images
    forms = [form for x in images for form in (x.numpy().tobytes(), pixels_of(x).encode())]
    return any(form in data for data in files.values() for form in forms)


@pytest.mark.slow
@pytest.mark.parametrize("kind", FORMATS)
def test_no_format_reveals_drawings_or_paths(run_of, kind, tmp_path):
    folder = run_of("fine_tuned")
    assert any(mistake.own for mistake in store.read(folder).mistakes)
    export(folder, tmp_path, kind)
    files = read_all(tmp_path)
    assert not reveals_drawings(files, folder)
    for path in (folder.parent.parent, Path(store.__file__).parent, sys.prefix + "/lib"):
        assert not any(str(path).encode() in data for data in files.values())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pytorch", "space"])
def test_drawings_go_along_when_asked_and_are_taken_back(run_of, kind, tmp_path):
    export(run_of("symbols"), tmp_path, kind, with_drawings=True)
    assert reveals_drawings(read_all(tmp_path), run_of("symbols"))
    export(run_of("symbols"), tmp_path, kind)
    assert not reveals_drawings(read_all(tmp_path), run_of("symbols"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", FORMATS)
def test_every_readme_says_how_to_use_it_and_keeps_names_as_text(run_of, kind, tmp_path):
    export(run_of("symbols"), tmp_path, kind)
    readme = (tmp_path / "README.md").read_text("utf-8")
    assert "## Use it" in readme and "no test score" in readme and "星/../" in readme
    assert "`<b>{{ 7*7 }}</b>`" in readme and "&#" not in readme
    assert "digit" not in readme.partition("## Use it")[0]


@pytest.mark.slow
def test_a_space_holds_the_app_the_chosen_run_and_what_its_source_needs(run_of, tmp_path):
    folder = run_of("imported")
    (folder / "notes.txt").write_text("private")
    (folder.parent / "another run").mkdir()
    files = export(folder, tmp_path, "space")
    mine = [path.removeprefix("home/runs/My run/") for path in files if path.startswith("home")]
    assert mine == ["run.json", "source/net.py", "weights.safetensors"]
    assert not any("__pycache__" in path for path in files)
    needs = re.findall(r"^\w+", (tmp_path / "requirements.txt").read_text(), re.MULTILINE)
    assert {"torchinfo", "PyYAML"} <= set(needs) and not {"gradio", "pytest"} & set(needs)
    version = f'python_version: "3.{sys.version_info.minor}"'
    assert version in (tmp_path / "README.md").read_text("utf-8")


@pytest.fixture
def tiny(monkeypatch):
    """Export just the source and a README, to test the writing alone."""

    def files(folder):
        (path, text), *_ = store.blueprint_of(folder).files.items()
        return {"README.md": folder.name.encode(), f"{folder.name}/{path}": text.encode()}

    monkeypatch.setattr("mnist_app.sharing.pytorch.files", files)
    return lambda run_folder, destination: export(run_folder, destination, "pytorch")


def test_an_export_replaces_only_its_own_untouched_files(tiny, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    tiny(MY_MODULE, tmp_path)
    tiny(QUICK_NET, tmp_path)
    assert (tmp_path / "notes.txt").exists() and not (tmp_path / "MyModule").exists()

    (tmp_path / "README.md").write_text("edited")
    before = read_all(tmp_path)
    with pytest.raises(UserError, match=r"README\.md exists"):
        tiny(MY_MODULE, tmp_path)
    assert read_all(tmp_path) == before


def test_an_identical_file_of_ones_own_outlasts_later_exports(tiny, tmp_path):
    mine = tmp_path / "MyModule/my_module.py"
    mine.parent.mkdir()
    mine.write_bytes((MY_MODULE / "source/my_module.py").read_bytes())
    tiny(MY_MODULE, tmp_path)
    tiny(QUICK_NET, tmp_path)
    assert mine.exists()


def test_a_file_outside_the_folder_is_never_removed(tiny, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "notes.txt").write_text("mine")
    listed = {"../notes.txt": hashlib.sha256(b"mine").hexdigest()}
    (tmp_path / "out" / MANIFEST).write_text(json.dumps(listed))
    tiny(MY_MODULE, tmp_path / "out")
    assert (tmp_path / "notes.txt").exists()


def test_a_full_disk_changes_nothing_and_does_not_block_the_retry(tiny, tmp_path, monkeypatch):
    def fill_up(path, data, write=Path.write_bytes):
        if path.is_relative_to(tmp_path) and path.suffix == ".py":
            write(path, data[:9])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    tiny(MY_MODULE, tmp_path)
    before = read_all(tmp_path)
    with monkeypatch.context() as full, pytest.raises(UserError, match="No space left"):
        full.setattr(Path, "write_bytes", fill_up)
        tiny(QUICK_NET, tmp_path)
    assert read_all(tmp_path) == before
    assert tiny(QUICK_NET, tmp_path) == sorted(read_all(tmp_path))


def test_a_manifest_cannot_remove_a_file_outside_its_folder(tmp_path):
    (tmp_path / "mine").write_bytes(b"mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / exports.MANIFEST).write_text(
        json.dumps({"../mine": exports._hash(b"mine")})
    )
    exports._replace({"README.md": b""}, tmp_path / "out")
    assert (tmp_path / "mine").exists()
