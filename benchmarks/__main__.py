"""Run the benchmarks, on an otherwise idle machine: `python -m benchmarks [NAME ...]`."""

import os
import sys
import tempfile
from importlib import import_module

import torch  # noqa: F401  (first, so that the baselines keep PyTorch's own settings)

from mnist_app.cli.grammar import SHORT_SPIN

BENCHMARKS = [
    "training",
    "learners",
    "page",
    "pad",
    "crowd",
    "queueing",
    "scaling",
    "features",
    "notebook",
    "loaders",
    "watching",
    "scripts",
    "report",
    "exports",
    "memory",
    "browser_training",  # last, as it changes how memory is handed out
]

os.environ.setdefault(*SHORT_SPIN)  # for jobs, as in the app
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as home:
        os.environ["MNIST_APP_HOME"] = home
        print(f"\n{name}", flush=True)
        for measure, result in import_module(f"benchmarks.{name}").run(home):
            print(f"  {measure:52} {result}", flush=True)
