"""The models and data that the server was started with. A page can name these, and no file."""

from collections.abc import Sequence
from pathlib import Path

from mnist_app.custom.data import sources
from mnist_app.custom.source.catalog import Model, models_in
from mnist_app.errors import UserError
from mnist_app.models import MODELS
from mnist_app.runs.shelf import Shelf


class Offer:
    def __init__(
        self, files: Sequence[Path] = (), data: Sequence[Path] = (), trainable: Sequence[str] = ()
    ):
        for path in files:
            if not path.is_file():
                raise UserError(f"{path} is not a file.")
        self.files = sources.titled(files)
        # A set-up lists its data with commas between.
        self.data = {
            title.replace(",", " "): sources.read(path)
            for title, path in sources.titled(data).items()
        }
        self.trainable = {name: Shelf().find(name) for name in trainable}
        self.found: dict[str, dict[str, Model]] = {title: {} for title in self.files}
        self.renamed: dict[str, str] = {}

    def models(self) -> dict[str, Model]:
        """The learner's models as their files are now, and then the built-in ones."""
        for title, path in self.files.items():
            before = self.found[title]
            try:
                now = {f"{title}:{model.class_name}": model for model in models_in(path)}
            except UserError:  # mid-edit: stay listed, so that choosing it shows what is wrong
                now = before or {f"{title}:…": Model(path, "…")}
            gone, new = before.keys() - now.keys(), now.keys() - before.keys()
            if len(gone) == len(new) == 1:
                self._note_renaming(*gone, *new)
            self.found[title] = now
        theirs = {name: model for found in self.found.values() for name, model in found.items()}
        return theirs | {name: Model.named(name) for name in MODELS}

    def _note_renaming(self, old: str, new: str) -> None:
        earlier = {name: new if now == old else now for name, now in self.renamed.items()}
        self.renamed = earlier | {old: new}
