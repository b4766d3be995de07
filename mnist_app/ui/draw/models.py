"""The models that a visitor can draw for."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mnist_app.errors import UserError
from mnist_app.hosting.workers import Lane, Result
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.routes import PageRequest

if TYPE_CHECKING:  # workers import this module, and should not wait for Gradio
    from mnist_app.ui.events import Caller

LIVE = "Your model"


@dataclass(frozen=True)
class Models:
    live: Predictor | None = None

    def folder(self, caller: "PageRequest | Caller", run: object) -> Path | None:
        """The live model has none."""
        name = run or (LIVE if self.live else caller.site.first_run)
        return None if self.live and name == LIVE else caller.access.shelf.find(name)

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

    def listing(self, caller: "Caller") -> list[dict[str, Any]]:
        """What each model reads, the newest first. This executes nothing."""
        runs, _ = caller.access.shelf.read_all()
        newest = sorted(runs.items(), key=lambda item: item[1].created, reverse=True)
        models: list[tuple[str, Any]] = [(LIVE, self.live)] if self.live else []
        return [
            {
                "name": name,
                "id": LIVE if model is self.live else f"{name} {model.id} {model.scored}",
                "classes": model.classes,
                "ink": model.ink,
                "shared": name in caller.site.visitors.shared,
            }
            for name, model in [*models, *newest]
        ]

    async def warning(self, caller: "Caller", run: str) -> dict[str, Any]:
        """Apart from the list, since this loads the run, which can be slow or fail."""
        try:
            warning = await self.use(caller, run, "quick", attrgetter("warning"))
        except UserError as error:
            warning = str(error)
        return {"run": run, "warning": warning and caller.site.wording(warning)}
