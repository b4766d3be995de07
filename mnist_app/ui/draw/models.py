"""The models that a visitor can draw for."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mnist_app.datafiles import corrections
from mnist_app.errors import UserError
from mnist_app.hosting.workers import Lane, Result
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.record import Run
from mnist_app.ui.routes import PageRequest

if TYPE_CHECKING:  # workers import this module, and should not wait for Gradio
    from mnist_app.ui.events import Caller

LIVE = "Your model"


@dataclass(frozen=True)
class Models:
    live: Predictor | None = None

    def folder(self, caller: "PageRequest | Caller", run: object) -> Path | None:
        """`run` is a name, or the page's NAME/ID, which no later run of that name answers to.

        The live model has no folder.
        """
        first = LIVE if self.live else caller.site.first_run
        name, _, run_id = str(run or first).partition("/")
        if self.live and name == LIVE:
            return None
        folder = caller.access.shelf.find(name)
        if run_id and store.read(folder).id != run_id:
            raise UserError(f"{name} was deleted, and another run has its name now.")
        return folder

    async def use(
        self,
        caller: "PageRequest | Caller",
        run: object,
        lane: Lane,
        work: Callable[[Predictor], Result],
    ) -> Result:
        model = self.folder(caller, run) or self.live
        assert model is not None
        return await caller.site.workers.use(lane, model, work)

    def listing(self, caller: "Caller", wanted: object = None) -> dict[str, Any]:
        """What each model reads, the newest first. This executes nothing.

        `wanted` goes back as it came, so that the page knows which question this answers.
        """
        runs, _ = caller.access.shelf.read_all()
        newest = sorted(runs, key=lambda name: runs[name].created, reverse=True)
        models = [_listed(caller, name, runs[name]) for name in newest]
        if self.live:
            live: dict[str, Any] = {"classes": self.live.classes, "ink": self.live.ink}
            live["about"] = "The model that your script handed over."
            models.insert(0, live | dict.fromkeys(["name", "id", "version"], LIVE))
        return {"models": models, "wanted": wanted}

    async def warning(self, caller: "Caller", run: str) -> dict[str, Any]:
        """Apart from the list, since this loads the run, which can be slow or fail."""
        try:
            warning = await self.use(caller, run, "quick", attrgetter("warning"))
        except UserError as error:
            warning = str(error)
        return {"run": run, "warning": warning and caller.site.wording(warning)}


def _listed(caller: "Caller", name: str, run: Run) -> dict[str, Any]:
    origin = "trained elsewhere" if run.imported else f"trained on {wording.data(run)}"
    return {
        "name": name,
        "id": f"{name}/{run.id}",  # a copy of a run's folder has the same id
        "version": f"{run.id} {run.scored}",  # its weights change until it is scored
        "about": f"{run.model}, {origin}: {wording.score(run)}.",
        "classes": run.classes,
        "ink": run.ink,
        "shared": name in caller.site.visitors.shared,
        "corrections": corrections.collection_for(
            name, caller.access.shelf, caller.access.collections
        ),
    }
