"""Share a run on Hugging Face in two steps, so that its owner first sees what will be uploaded."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.sharing import hub

Export = Callable[[Path, Path, str, bool, hub.Plan], list[str]]


def export_in_a_job(
    run_folder: Path, folder: Path, kind: str, with_drawings: bool, plan: hub.Plan | None = None
) -> list[str]:
    arguments = (run_folder, folder, kind, with_drawings, plan)
    return Job(tasks.export, *arguments, limits=Limits(patience=300)).run()


class Upload:
    """Making one uploads nothing. Its files are removed when it is."""

    def __init__(
        self,
        run_folder: Path,
        plan: hub.Plan,
        with_drawings: bool,
        export: Export = export_in_a_job,
    ):
        self.plan, self.scratch = plan, tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.files = export(run_folder, self.folder, plan.kind, with_drawings, plan)
        self.description = plan.describe(self.files)

    def send(self) -> str:
        """Returns the address."""
        with self.scratch:
            return hub.publish(self.plan, self.folder, self.files)
