"""On a public server, each visitor's own temporary runs."""

import hashlib
import re
import shutil
import time
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.runs.store import Shelf, folders_in

TOKEN = re.compile(r"[\w-]{16,128}", re.ASCII)
RUNS_EACH = 10
RUNS_IN_ALL = 400
KEEP_HOURS = 2  # after the visitor was last seen


class Visitors:
    def __init__(self, folder: Path, shared: dict[str, Path]):
        self.folder, self.shared = folder, shared

    def shelf(self, token: object) -> Shelf:
        """Without a token, only the shared runs. The folder's name does not reveal the token."""
        if not (isinstance(token, str) and TOKEN.fullmatch(token)):
            return Shelf(self.folder / "nobody", self.shared)
        home = self.folder / hashlib.sha256(token.encode()).hexdigest()
        if home.exists():
            home.touch()
        return Shelf(home, self.shared)

    def check_room(self, shelf: Shelf) -> None:
        if shelf.home.name == "nobody":
            raise UserError("This page has no visitor token. Reload it.")
        if len(folders_in(shelf.home)) >= RUNS_EACH:
            raise UserError(f"You can keep {RUNS_EACH} runs here. Delete one under Runs first.")
        if len(list(self.folder.glob("*/*"))) >= RUNS_IN_ALL:
            raise UserError("This server has no room for more runs. Try again later.")

    def forget_absent(self) -> None:
        for home in folders_in(self.folder).values():
            if time.time() - home.stat().st_mtime > KEEP_HOURS * 3600:
                shutil.rmtree(home, ignore_errors=True)
