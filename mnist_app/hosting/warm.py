"""Imported once by the process that jobs are forked from, so that each job starts at once.

Nothing here may compute with PyTorch: its threads and a GPU's driver do not survive a fork.
"""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from mnist_app.data import mnist
from mnist_app.importing import environment, import_for_good

# These imports must look for a GPU without opening it. That way is slow, and optimisers look at
# every step, so it ends with them.
with (
    environment(PYTORCH_NVML_BASED_CUDA_CHECK="1"),
    ThreadPoolExecutor(1) as meanwhile,
):
    meanwhile.map(mnist.load, ("train", "test"))
    # PyTorch imports this, which takes a second, when the first optimiser is made.
    with contextlib.suppress(ImportError):  # it is private, and jobs work without it
        import_for_good("torch._dynamo")
    for name in ("mnist_app.hosting.tasks", "mnist_app.training.session"):
        import_for_good(name)
