"""A kill runs no clean-up, so it leaves the folder just as it was after some call to the system."""

import sys

import pytest

from mnist_app.errors import UserError
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import exports

OLD = {"README.md": b"old", "weights": b"1", "same": b"=", "data/own/examples": b"private"}
NEW = {"README.md": b"new", "weights": b"2", "same": b"=", "source/net.py": b"net"}
THIRD = {"README.md": b"third", "weights": b"3"}


def state_of(folder):
    paths = sorted(folder.rglob("*"))
    return {p.relative_to(folder): p.read_bytes() if p.is_file() else None for p in paths}


def restore(state, folder):
    folder.mkdir()
    for path, data in state.items():
        (folder / path).mkdir() if data is None else (folder / path).write_bytes(data)
    return folder


@pytest.fixture
def export(monkeypatch):
    def run(files, folder):
        monkeypatch.setattr("mnist_app.sharing.pytorch.files", lambda run_folder: files)
        exports.export(shipped()["MyModule"], folder, "pytorch")
        return state_of(folder)

    return run


@pytest.fixture(params=[OLD, None], ids=["replacing", "first"])
def killed(request, export, tmp_path):
    """Every state that the folder passes through while NEW is exported to it."""
    folder, states = tmp_path / "export", []
    if request.param:
        export(request.param, folder)

    def note(frame, event, function):
        touches_disk = event == "c_return" and function.__name__ in CHANGES
        if touches_disk and (state := state_of(folder)) not in states:
            states.append(state)

    sys.setprofile(note)
    try:
        export(NEW, folder)
    finally:
        sys.setprofile(None)
    assert len(states) > 15
    return [restore(state, tmp_path / str(step)) for step, state in enumerate(states)]


CHANGES = ("open", "write", "__exit__", "mkdir", "replace", "rename", "unlink", "rmdir")


@pytest.mark.parametrize("files", [NEW, THIRD], ids=["same", "another"])
def test_the_next_export_mends_a_kill_at_any_step(killed, export, files, tmp_path):
    clean = export(files, tmp_path / "clean")
    for folder in killed:
        assert export(files, folder) == clean


def test_a_file_edited_after_a_kill_is_never_replaced(killed, export):
    for folder in killed:
        (folder / "README.md").write_text("edited")
        with pytest.raises(UserError, match=r"README\.md exists"):
            export(NEW, folder)
        assert (folder / "README.md").read_text() == "edited"
        assert not (folder / exports.DRAFT).exists()


def test_an_edited_file_that_the_new_export_lacks_is_kept(killed, export):
    for folder in killed:
        (folder / "data/own").mkdir(parents=True, exist_ok=True)
        (folder / "data/own/examples").write_text("edited")
        export(NEW, folder)
        assert (folder / "data/own/examples").read_text() == "edited"
