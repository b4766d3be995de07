"""Where the app's own files and the user's runs and collections live, and how one is replaced."""

import os
import re
import time
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
PAUSES = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2)  # seconds between tries at a file that is held
# Refused on every system, so that a folder can be taken to Windows.
DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\..*)?", re.IGNORECASE)


def bundled(name: str) -> Path:
    """Find a shipped file or folder: inside the package in a wheel, beside it in a checkout."""
    inside = PACKAGE / name
    return inside if inside.exists() else PACKAGE.parent / name


def home() -> Path:
    folder = os.environ.get("MNIST_APP_HOME") or platformdirs.user_data_dir("mnist-app", False)
    return Path(folder).expanduser().absolute()


def is_reserved(name: str) -> bool:
    """Windows takes `con` and `nul.txt` for devices, and keeps nothing that is written there."""
    return bool(DEVICE_NAME.fullmatch(name))


def replace(draft: Path, path: Path) -> Path:
    """On Windows this fails for as long as a reader or a virus scanner holds either one."""
    for pause in PAUSES:
        try:
            return draft.replace(path)
        except PermissionError:
            time.sleep(pause)
    return draft.replace(path)


def write(path: Path, data: bytes) -> None:
    """Return only when the bytes are on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def overwrite(path: Path, data: bytes) -> None:
    """In one step, so that a kill leaves the old file or the new. Hold the folder's lock."""
    draft = path.with_name(".saving")
    try:
        write(draft, data)
        replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
