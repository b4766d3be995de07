"""Run the benchmarks, on an otherwise idle machine: `python -m benchmarks [NAME ...]`."""

import os
import sys
import tempfile

from benchmarks import crowd, notebook, page, queueing, scaling, training

BENCHMARKS = {
    "training": training,
    "page": page,
    "crowd": crowd,
    "queueing": queueing,
    "scaling": scaling,
    "notebook": notebook,
}

for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as home:
        os.environ["MNIST_APP_HOME"] = home
        print(f"\n{name}", flush=True)
        for measure, result in BENCHMARKS[name].run(home):
            print(f"  {measure:52} {result}", flush=True)
