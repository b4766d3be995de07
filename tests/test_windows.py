"""What Windows does, simulated: held files, names of devices, and pipes in cp1252."""

import collections
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mnist_app import paths
from mnist_app.datafiles.collections import Change, Collections, key_of
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.sharing.exports import export
from mnist_app.source import modules

RESERVED = ["con", "AUX", "Nul.v2", "prn .x", "com1", "LPT9.a.b"]
INK = [[[0, 0], [5, 9]]]
ADD = [Change(key_of(INK), "1", INK)]


@pytest.fixture
def hold(monkeypatch):
    """From now on, each file or folder is held for its first `tries` moves."""

    def hold(tries):
        refused = collections.Counter()

        def move(source, target, original=Path.replace):
            refused[source] += 1
            if refused[source] <= tries:
                raise PermissionError(13, "Access is denied")
            del refused[source]
            return original(source, target)

        monkeypatch.setattr(paths, "PAUSES", [0] * len(paths.PAUSES))
        monkeypatch.setattr(Path, "replace", move)
        monkeypatch.setattr(Path, "rename", move)

    return hold


@pytest.fixture
def files():
    return store.contents(shipped()["MyModule"])


def test_everything_is_saved_though_files_are_held_for_a_moment(hold, files, tmp_path):
    hold(3)
    folder = Shelf().add("mine", files)
    assert Shelf().add("mine", files, store.read(folder).id) == folder
    assert store.contents(folder) == files

    Collections(tmp_path).change("mine", ADD)
    assert list(Collections(tmp_path).entries("mine")) == [key_of(INK)]

    modules.save("old = 1", "mine")
    name = modules.save("new = 1", "mine", over=modules.version("old = 1"))
    assert name == "module:mine" and modules.listed()[name].text == "new = 1"

    written = export(folder, tmp_path / "out", "pytorch")
    assert all((tmp_path / "out" / path).is_file() for path in written)


def test_nothing_is_lost_if_they_stay_held(hold, files, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    drawings = Collections(tmp_path)
    drawings.change("mine", ADD)
    modules.save("old = 1", "mine")
    hold(1000)
    with pytest.raises(UserError, match="It is in") as refusal:
        Shelf().add("mine", files)
    assert store.contents(Path(re.search("It is in (.+);", str(refusal.value))[1])) == files
    with pytest.raises(UserError, match="unharmed"):
        drawings.change("mine", [Change(key_of(INK), "7")])
    assert drawings.entries("mine")[key_of(INK)].label == "1"
    with pytest.raises(UserError, match="could not be saved"):
        modules.save("new = 1", "mine", over=modules.version("old = 1"))
    assert modules.listed()["module:mine"].text == "old = 1"


@pytest.mark.parametrize("name", RESERVED)
def test_nothing_new_is_named_as_a_device(name, files, tmp_path):
    with pytest.raises(UserError, match="Windows"):
        Shelf().check_new_name(name)
    with pytest.raises(UserError, match="Windows"):
        Collections(tmp_path).change(name, ADD)
    Shelf().check_new_name(Shelf().free_name(name))
    assert not paths.is_reserved(Shelf().add(name, files).name)
    saved = modules.save("x = 1", name)
    assert not paths.is_reserved(modules.listed()[saved].path.name)


@pytest.mark.parametrize("name", ["conv", "con-1", "my.con", "com", "com10", "null"])
def test_similar_names_are_fine(name):
    assert not paths.is_reserved(name)


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot have stored them")
def test_what_has_such_a_name_already_keeps_it(files, tmp_path):
    folder = Shelf().add("mine", files).rename(Shelf().home / "aux")
    assert Shelf().find("aux") == folder == Shelf().add("aux", files, store.read(folder).id)

    drawings = Collections(tmp_path)
    drawings.change("mine", ADD)
    drawings.path("mine").rename(tmp_path / "aux.jsonl")
    drawings.change("aux", drawings.change("aux", [Change(key_of(INK), None)]))
    assert list(drawings.entries("aux")) == [key_of(INK)]

    modules.save("old = 1", "mine")
    (modules.folder() / "mine.py").rename(modules.folder() / "aux.py")
    assert modules.save("new = 1", "aux", over=modules.version("old = 1")) == "module:aux"


@pytest.mark.slow
def test_an_emoji_is_escaped_in_cp1252_and_exact_in_json():
    code = (
        "import sys; from mnist_app.cli.output import Output\n"
        "for as_json in (False, True): Output(sys.stdout, as_json)(x := '\\U0001f600', label=x)"
    )
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    text, fields = subprocess.check_output([sys.executable, "-c", code], env=env).splitlines()
    assert text == rb"\U0001f600" and json.loads(fields) == {"label": "😀"}
