"""Write a run to a folder in one of the export formats, without harming what is there."""

import hashlib
import importlib
import json
import tempfile
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.sharing.formats import FORMATS

MANIFEST = "mnist-app-export.json"  # what we wrote, so that we know what we may replace


def export(
    run_folder: Path, destination: Path, kind: str, with_drawings: bool = False
) -> list[str]:
    """Return the export's paths, relative to `destination`."""
    store.load(run_folder)  # a damaged run stops here
    writer = importlib.import_module(f"mnist_app.sharing.{FORMATS[kind].module}")
    try:
        # A format sees only a copy without the person's drawings and paths, so it cannot leak them.
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, run_folder.name)
            _write(store.contents(run_folder, with_drawings), copy)
            files = writer.files(copy)
        _replace(files, destination)
    except OSError as error:
        raise UserError(f"The export could not be written: {error.strerror}.") from None
    return sorted([*files, MANIFEST])


def _replace(files: dict[str, bytes], folder: Path) -> None:
    """Swap an earlier export for these files. If there is no room for all, nothing changes."""
    earlier = _untouched(folder)
    theirs = {path for path in files.keys() - earlier if (folder / path).exists()}
    for path in sorted(theirs):
        if not (folder / path).is_file() or (folder / path).read_bytes() != files[path]:
            raise UserError(
                f"{folder / path} exists, and is not an untouched file of an earlier export. "
                "Nothing was written. Choose another folder."
            )
    # An identical file stays the person's own: a later export must not remove it.
    ours = {path: data for path, data in files.items() if path not in theirs}
    ours[MANIFEST] = json.dumps({path: _hash(ours[path]) for path in ours}, indent=1).encode()

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".exporting-") as draft:
        _write(ours, Path(draft))
        for path in ours:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
        for path in ours:
            Path(draft, path).replace(folder / path)
    for path in earlier - ours.keys():
        (folder / path).unlink()
        for parent in Path(path).parents[:-1]:
            if not any((folder / parent).iterdir()):
                (folder / parent).rmdir()


def _untouched(folder: Path) -> set[str]:
    """The files of an earlier export that nobody has edited since."""
    if not (folder / MANIFEST).exists():
        return set()
    try:
        hashes = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (ValueError, TypeError):
        raise UserError(f"{folder / MANIFEST} is damaged. Choose another folder.") from None
    return {
        path
        for path, expected in hashes.items()
        if (folder / path).resolve().is_relative_to(folder.resolve())
        and (folder / path).is_file()
        and _hash((folder / path).read_bytes()) == expected
    }


def _write(files: dict[str, bytes], folder: Path) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
