"""What one running server holds, and what differs between local and public mode."""

import re
from collections.abc import Sequence
from pathlib import Path

from mnist_app.custom.source.catalog import Model, models_in
from mnist_app.errors import UserError
from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job, Limits
from mnist_app.jobs.queue import Training, Trainings
from mnist_app.models import MODELS
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.store import Shelf
from mnist_app.server.downloads import Downloads
from mnist_app.server.visitors import Visitors

PUBLIC_LIMITS = Limits(seconds=120, memory=3 * 2**30, parameters=2_000_000)
UNWATCHED_SECONDS = 60
PATH = re.compile(r"(?<![\w.])(/[^\s/'\"]+){2,}|\b[A-Za-z]:\\\S+")


class Site:
    def __init__(self, scratch: Path, files: Sequence[Path], public: bool, publish: Sequence[str]):
        self.files, self.public = files, public
        self.owners_shelf = Shelf()
        published = {name: self.owners_shelf.find(name) for name in publish}
        for folder in published.values():
            store.read(folder)
        for path in files:
            if not path.is_file():
                raise UserError(f"{path} is not a file.")
        self.first_run = publish[0] if publish else "DigitNet"
        self.limits = PUBLIC_LIMITS if public else Limits()
        self.visitors = Visitors(scratch / "visitors", store.shipped() | published)
        self.trainings = Trainings(UNWATCHED_SECONDS) if public else Trainings()
        self.downloads = Downloads(scratch / "downloads")
        self.classes: dict[Path, list[Model]] = {}

    def shelf(self, token: object) -> Shelf:
        return self.visitors.shelf(token) if self.public else self.owners_shelf

    def models(self) -> dict[str, Model]:
        """The learner's models, then the built-in ones. Only these can be asked for by name."""
        found: dict[str, Model] = {}
        for number, path in enumerate(self.files):
            try:
                self.classes[path] = models_in(path)
            except UserError:  # mid-edit: stay listed, so that choosing it shows what is wrong
                self.classes.setdefault(path, [Model(path, "…")])
            twin = path.name in [other.name for other in self.files[:number]]
            file = f"{path.name} ({number + 1})" if twin else path.name
            found |= {f"{file}:{model.class_name}": model for model in self.classes[path]}
        return found | {name: Model.named(name) for name in MODELS}

    def train(self, token: object, blueprint: Blueprint, recipe: Recipe, name: str) -> None:
        shelf = self.shelf(token)
        if self.public:
            self.visitors.check_room(shelf)
        name = name or shelf.free_name(blueprint.class_name)
        shelf.check_new_name(name)
        arguments = (blueprint, recipe, shelf, name, self.limits.parameters)
        self.trainings.add(
            shelf.home, Training(Job(tasks.train, *arguments, limits=self.limits), name)
        )

    def training(self, token: object) -> Training | None:
        return self.trainings.latest.get(self.shelf(token).home)

    def tidy(self) -> None:
        """Call every second or so."""
        self.trainings.stop_unwatched()
        self.downloads.forget_old()
        self.visitors.forget_absent()

    def wording(self, problem: object) -> str:
        """A message fit for whoever is looking at the page: visitors see no paths."""
        return PATH.sub("…", str(problem)) if self.public else str(problem)
