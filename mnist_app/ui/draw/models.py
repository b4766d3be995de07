"""The models that a visitor can draw for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mnist_app.data.classes import DIGITS
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.hosting.lanes import Kind, Result, in_lane
from mnist_app.runs import store
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.record import Run
from mnist_app.ui.routes import Call

LIVE = "Your model"


@dataclass(frozen=True)
class Models:
    live: Predictor | None = None

    def folder(self, call: Call) -> Path | None:
        """Of the run that the call names. The live model has none."""
        name = call.detail("run") or (LIVE if self.live else call.site.first_run)
        return None if self.live and name == LIVE else call.shelf.find(name)

    async def use(self, call: Call, lane: Kind, work: Callable[[Predictor], Result]) -> Result:
        """Loading a run executes its source, so that happens in the lane too."""
        folder, live = self.folder(call), self.live
        if folder is not None:
            return await in_lane(lane, folder, lambda: work(store.load(folder)))
        assert live is not None
        return await in_lane(lane, LIVE, lambda: work(live))

    def dataset(self, call: Call) -> Dataset:
        """What the run learnt from. A published run is a copy without its owner's examples."""
        folder = self.folder(call)
        if folder is None:
            if self.live and self.live.classes == DIGITS:
                return Dataset()
            raise UserError("The app does not have this model’s data.")
        data = store.dataset_of(folder)
        if not data.size("train"):
            raise UserError("This run was shared without its examples.")
        return data

    def listing(self, call: Call) -> list[dict[str, Any]]:
        """What each model reads, the newest first. This executes nothing."""
        runs, _ = call.shelf.read_all()
        newest = sorted(runs.items(), key=lambda item: item[1].created, reverse=True)
        models: list[tuple[str, Run | Predictor]] = [(LIVE, self.live)] if self.live else []
        shared = call.site.visitors.shared
        return [
            {"name": name, "classes": model.classes, "ink": model.ink, "shared": name in shared}
            for name, model in [*models, *newest]
        ]

    async def warning(self, call: Call) -> str | None:
        warning = await self.use(call, "quick", lambda model: model.warning)
        return warning and call.site.wording(warning)
