"""Train the shipped runs again: `python -m mnist_app.cli.rebuild [MODEL ...]`, in a checkout.

The name `judge` stands for the helper that finds the digits in pictures, `graphs` for the
static page's graphs of the pen and the built-in models, and `files` for the list of the package's.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from mnist_app.data.dataset import Dataset
from mnist_app.handwriting.pictures.train_judge import train_judge
from mnist_app.hosting.training import plan
from mnist_app.models import MODELS
from mnist_app.paths import bundled
from mnist_app.runs import store, wording
from mnist_app.runs.shelf import Shelf
from mnist_app.sharing import package
from mnist_app.sharing.graphs import export, shipped
from mnist_app.sharing.graphs.strokes import trace_pen
from mnist_app.sharing.static_training import recipe_for
from mnist_app.source.catalog import Model
from mnist_app.training.request import from_scratch


def rebuild(name: str) -> None:
    target = bundled("checkpoints") / name
    request = from_scratch(Model.named(name).blueprint(), Dataset(), {}, {"model": name})
    with tempfile.TemporaryDirectory() as scratch:
        shelf = Shelf(Path(scratch), shared={})
        [training] = plan({"": request}, shelf, name)
        training.job.run()
        shutil.rmtree(target, ignore_errors=True)
        shutil.move(shelf.find(name), target)
    run = store.read(target)
    print(f"{name}: {wording.score(run)}, in {run.train_seconds:.1f} s")


def rebuild_graphs() -> None:
    everything = {shipped.PEN: {shipped.PEN: trace_pen()}}
    for name in MODELS:
        folder = bundled("checkpoints") / name
        run = store.read(folder)
        job = store.blueprint_of(folder), run.wiring, recipe_for(run)[0], len(run.classes)
        everything[shipped.key_of(*job)] = export.trace(*job)
    shipped.write(everything)
    print(f"graphs: {shipped.ARCHIVE.stat().st_size:,} bytes")


if __name__ == "__main__":
    for model in sys.argv[1:] or [*MODELS, "judge", "graphs", "files"]:
        if model == "judge":
            print(f"judge: loss {train_judge():.3f}")
        elif model == "graphs":
            rebuild_graphs()
        elif model == "files":
            package.LIST.write_text(package.tracked(), "utf-8")
        else:
            rebuild(model)
