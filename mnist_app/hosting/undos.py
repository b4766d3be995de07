"""What would undo the latest changes to collections, for a page that never got its reply."""

import threading
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from mnist_app.datafiles.collections import Change
from mnist_app.errors import UserError

MAX_KEPT = 1000
MAX_BYTES = 40_000_000  # room for a whole collection that was deleted
MAX_NAME_LENGTH = 64
UNKNOWN = "The server has no record of your last change, so nothing was taken back."


class Undos:
    """A change is known by the `folder` of its owner's collections, and the page's name for it."""

    def __init__(self) -> None:
        self.kept: dict[tuple[Path, str], bytes] = {}  # oldest first
        self.lock = threading.Lock()

    def keep(self, folder: Path, name: str, undo: list[Change]) -> None:
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            return
        with self.lock:
            self.kept[folder, name] = to_json(undo, inf_nan_mode="null")
            while len(self.kept) > MAX_KEPT or sum(map(len, self.kept.values())) > MAX_BYTES:
                del self.kept[next(iter(self.kept))]

    def find(self, folder: Path, name: str) -> list[dict[str, Any]]:
        if not (undo := self.kept.get((folder, name))):
            raise UserError(UNKNOWN)
        return from_json(undo)
