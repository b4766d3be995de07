"""Write a run to a folder in one of the export formats, without harming what is there."""

import hashlib
import importlib
import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from mnist_app import paths
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.sharing.formats import FORMATS
from mnist_app.sharing.plan import Plan

MANIFEST = "mnist-app-export.json"  # what we wrote, so that we know what we may replace
DRAFT = ".mnist-app-export-draft"


def export(
    run_folder: Path,
    destination: Path,
    kind: str,
    with_drawings: bool = False,
    plan: Plan | None = None,
) -> list[str]:
    """Return the export's paths, relative to `destination`.

    With a `plan`, it is made for that place on the Hub, and its links lead there.
    """
    store.load(run_folder)  # a damaged run stops here
    module = "model_repository" if kind == "model" else FORMATS[kind].module  # only for `share`
    writer = importlib.import_module(f"mnist_app.sharing.{module}")
    try:
        # A format sees only a copy without the person's drawings and paths, so it cannot leak them.
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, run_folder.name)
            _write(store.contents(run_folder, with_drawings), copy)
            files = writer.files(copy, plan) if plan else writer.files(copy)
        _replace(files, destination)
    except OSError as error:
        raise UserError(f"The export could not be written: {error.strerror}.") from None
    return sorted([*files, MANIFEST])


def _replace(files: dict[str, bytes], folder: Path) -> None:
    """Swap an earlier export for these files. If there is no room for all, nothing changes."""
    shutil.rmtree(folder / DRAFT, ignore_errors=True)  # left by an export that was killed
    listed = _manifest(folder)
    found = {
        path: _hash((folder / path).read_bytes()) for path in listed if (folder / path).is_file()
    }
    earlier = {path: found[path] for path in found if found[path] in listed[path].split()}
    theirs = {path for path in files.keys() - earlier.keys() if (folder / path).exists()}
    for path in sorted(theirs):
        if not (folder / path).is_file() or (folder / path).read_bytes() != files[path]:
            raise UserError(
                f"{folder / path} exists, and is not an untouched file of an earlier export. "
                "Nothing was written. Choose another folder."
            )
    # An identical file stays the person's own: a later export must not remove it.
    ours = {path: data for path, data in files.items() if path not in theirs}
    hashes = {path: _hash(data) for path, data in ours.items()}
    # During the swap a file may be old or new. With both listed, the next export mends a kill.
    either = {p: f"{earlier.get(p, '')} {hashes.get(p, '')}" for p in [*listed, *ours]}

    draft = folder / DRAFT
    draft.mkdir(parents=True)
    try:
        _write(ours, draft / "files")
        (draft / "during").write_text(json.dumps(either))
        (draft / "after").write_text(json.dumps(hashes, indent=1))
        paths.replace(draft / "during", folder / MANIFEST)
        for path in ours:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
        for path in ours:
            paths.replace(draft / "files" / path, folder / path)
        for path in earlier.keys() - ours.keys():
            (folder / path).unlink()
        for parent in sorted({p for path in listed for p in Path(path).parents[:-1]}, reverse=True):
            with suppress(OSError):  # only an empty folder goes
                (folder / parent).rmdir()
        paths.replace(draft / "after", folder / MANIFEST)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _manifest(folder: Path) -> dict[str, str]:
    """The paths of an earlier export, each with the hashes that it may have if not edited."""
    if not (folder / MANIFEST).exists():
        return {}
    try:
        listed = dict(json.loads((folder / MANIFEST).read_bytes()))
        inside = [p for p in listed if (folder / p).resolve().is_relative_to(folder.resolve())]
    except (ValueError, TypeError):
        raise UserError(f"{folder / MANIFEST} is damaged. Choose another folder.") from None
    return {path: str(listed[path]) for path in inside if not Path(path).is_absolute()}


def _write(files: dict[str, bytes], folder: Path) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
