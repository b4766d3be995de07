"""On a public server, each visitor's own temporary runs and collections."""

import hashlib
import re
import shutil
import time
from pathlib import Path

from mnist_app.datafiles.collections import Collections
from mnist_app.errors import UserError
from mnist_app.runs.shelf import Shelf, folders_in

TOKEN = re.compile(r"[\w-]{16,128}", re.ASCII)
RUNS_EACH = 10
RUNS_IN_ALL = 400
COLLECTIONS_EACH = 10
DRAWING_BYTES_EACH = 5_000_000  # some 2,000 drawings
COLLECTORS = 400  # visitors who have collections
NOBODY = "nobody"
KEEP_HOURS = 2  # after the visitor was last seen


class Visitors:
    def __init__(self, folder: Path, shared: dict[str, Path]):
        self.folder, self.shared = folder, shared

    def shelf(self, token: object) -> Shelf:
        """Without a token, only the shared runs. The folder's name does not reveal the token."""
        if not (isinstance(token, str) and TOKEN.fullmatch(token)):
            return Shelf(self.folder / NOBODY / "runs", self.shared)
        home = self.folder / hashlib.sha256(token.encode()).hexdigest()
        if home.exists():
            home.touch()
        return Shelf(home / "runs", self.shared)

    def check_room(self, shelf: Shelf, more: int = 1) -> None:
        _check_known(shelf)
        if len(folders_in(shelf.home)) + more > RUNS_EACH:
            raise UserError(f"You can keep {RUNS_EACH} runs here. Delete some under Runs first.")
        if len(list(self.folder.glob("*/runs/*"))) >= RUNS_IN_ALL:
            raise UserError("This server has no room for more runs. Try again later.")

    def check_room_for_drawings(self, shelf: Shelf, name: object) -> None:
        """Call before the collection `name` grows."""
        _check_known(shelf)
        names = collections_of(shelf).names()
        if name not in names and len(names) >= COLLECTIONS_EACH:
            raise UserError(f"You can keep {COLLECTIONS_EACH} collections here. Delete one first.")
        if not names and len(list(self.folder.glob("*/collections"))) >= COLLECTORS:
            raise UserError("This server has no room for more drawings. Try again later.")

    def forget_absent(self) -> None:
        for home in folders_in(self.folder).values():
            if time.time() - home.stat().st_mtime > KEEP_HOURS * 3600:
                shutil.rmtree(home, ignore_errors=True)


def collections_of(shelf: Shelf, public: bool = False) -> Collections:
    return Collections(shelf.home.parent / "collections", DRAWING_BYTES_EACH if public else None)


def _check_known(shelf: Shelf) -> None:
    if shelf.home.parent.name == NOBODY:
        raise UserError("This page has no visitor token. Reload it.")
