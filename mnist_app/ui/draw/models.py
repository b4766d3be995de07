"""The models that a visitor can draw for."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from mnist_app.hosting.workers import Lane, Result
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

    async def use(self, call: Call, lane: Lane, work: Callable[[Predictor], Result]) -> Result:
        model = self.folder(call) or self.live
        assert model is not None
        return await call.site.workers.use(lane, model, work)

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
        warning = await self.use(call, "quick", attrgetter("warning"))
        return warning and call.site.wording(warning)
