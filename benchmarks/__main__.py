"""Run the benchmarks, on an otherwise idle machine: `python -m benchmarks [NAME ...]`."""

import os
import sys
import tempfile

from benchmarks import (
    browser_training,
    crowd,
    features,
    learners,
    loaders,
    notebook,
    pad,
    page,
    queueing,
    scaling,
    training,
    watching,
)
from mnist_app.cli.grammar import SHORT_SPIN

BENCHMARKS = {
    "training": training,
    "learners": learners,
    "page": page,
    "pad": pad,
    "crowd": crowd,
    "queueing": queueing,
    "scaling": scaling,
    "features": features,
    "notebook": notebook,
    "loaders": loaders,
    "watching": watching,
    "browser_training": browser_training,  # last, as it changes how memory is handed out
}

os.environ.setdefault(*SHORT_SPIN)  # for jobs, as in the app; the baselines have imported PyTorch
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as home:
        os.environ["MNIST_APP_HOME"] = home
        print(f"\n{name}", flush=True)
        for measure, result in BENCHMARKS[name].run(home):
            print(f"  {measure:52} {result}", flush=True)
