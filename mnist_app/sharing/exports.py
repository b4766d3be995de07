"""Write a run to a folder in one of the export formats, without harming what is there."""

import hashlib
import importlib
import json
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.sharing.formats import FORMATS

MANIFEST = "mnist-app-export.json"  # what we wrote, so that we know what we may replace


def export(run_folder: Path, destination: Path, kind: str) -> list[str]:
    """Return the paths that were written, relative to `destination`."""
    store.load(run_folder)  # a damaged run stops here
    files = importlib.import_module(f"mnist_app.sharing.{FORMATS[kind].module}").files(run_folder)
    hashes = {path: _hash(data) for path, data in files.items()}
    try:
        ours = _unchanged_since_last_export(destination)
        for path, data in files.items():
            target = destination / path
            if target.exists() and path not in ours and target.read_bytes() != data:
                raise UserError(
                    f"{target} exists, and is not an untouched file of an earlier export. "
                    "Nothing was written. Choose another folder."
                )
        for path in ours - files.keys():
            (destination / path).unlink()
        files[MANIFEST] = json.dumps(hashes, indent=1).encode()
        for path, data in files.items():
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            (destination / path).write_bytes(data)
    except OSError as error:
        raise UserError(f"The export could not be written: {error.strerror}.") from None
    return sorted(files)


def _unchanged_since_last_export(folder: Path) -> set[str]:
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


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
