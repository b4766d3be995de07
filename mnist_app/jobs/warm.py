"""Imported once by the process that jobs are forked from, so that each job starts at once.

Nothing here may compute with PyTorch: its threads and a GPU's driver do not survive a fork.
"""

import gc
import importlib
import os
from unittest import mock

# These imports must look for a GPU without opening it. That way is slow, and optimisers look at
# every step, so it ends with them.
with mock.patch.dict(os.environ, PYTORCH_NVML_BASED_CUDA_CHECK="1"):
    # PyTorch imports _dynamo, which takes a second, when the first optimiser is made.
    for name in (
        "torch._dynamo",
        "torchinfo",
        "mnist_app.jobs.tasks",
        "mnist_app.training.session",
    ):
        importlib.import_module(name)
for part in ("train", "test"):
    importlib.import_module("mnist_app.data.mnist").load(part)
gc.freeze()
