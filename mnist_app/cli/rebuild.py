"""Train the shipped runs again: `python -m mnist_app.cli.rebuild [MODEL ...]`, in a checkout.

The name `judge` stands for the helper that finds the digits in pictures.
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


if __name__ == "__main__":
    for model in sys.argv[1:] or [*MODELS, "judge"]:
        if model == "judge":
            print(f"judge: loss {train_judge():.3f}")
        else:
            rebuild(model)
