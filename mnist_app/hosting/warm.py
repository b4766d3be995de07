"""Imported once by the process that jobs are forked from, so that each job starts at once.

Nothing here may compute with PyTorch: its threads and a GPU's driver do not survive a fork.
"""

import importlib
from concurrent.futures import ThreadPoolExecutor

from mnist_app.data import mnist
from mnist_app.importing import for_good, import_for_optimizers, without_opening_a_gpu

with for_good(), without_opening_a_gpu(), ThreadPoolExecutor(1) as meanwhile:
    meanwhile.map(mnist.load, ("train", "test"))
    import_for_optimizers()
    for name in ("mnist_app.hosting.tasks", "mnist_app.training.session"):
        importlib.import_module(name)
