"""Train the shipped runs again: `python -m mnist_app.cli.rebuild [MODEL ...]`, in a checkout."""

import shutil
import sys
import tempfile
from pathlib import Path

from mnist_app.custom.source.catalog import Model
from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job, Limits
from mnist_app.models import MODELS
from mnist_app.paths import bundled
from mnist_app.runs import store
from mnist_app.runs.recipe import default_recipe


def rebuild(name: str) -> None:
    target = bundled("checkpoints") / name
    with tempfile.TemporaryDirectory() as scratch:
        shelf = store.Shelf(Path(scratch), shared={})
        blueprint = Model.named(name).blueprint()
        Job(tasks.train, blueprint, default_recipe(name), shelf, name, Limits().parameters).run()
        shutil.rmtree(target, ignore_errors=True)
        shutil.move(shelf.find(name), target)
    run = store.read(target)
    print(f"{name}: {run.test_accuracy:.2%} in {run.train_seconds:.1f} s")


if __name__ == "__main__":
    for model in sys.argv[1:] or MODELS:
        rebuild(model)
