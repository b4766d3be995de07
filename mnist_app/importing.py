"""Import the large libraries quickly."""

import atexit
import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import NoReturn


@contextlib.contextmanager
def for_good() -> Iterator[None]:
    """PyTorch makes some 300,000 objects that live until the end.

    Keeping the garbage collector off them, now and later, saves a second of each command.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def import_for_good(name: str) -> ModuleType:
    with for_good():
        return importlib.import_module(name)


def import_for_optimizers() -> None:
    """What PyTorch imports for the first optimiser, which is nearly as large as itself."""
    with without_opening_a_gpu(), contextlib.suppress(ImportError):
        importlib.import_module("torch._dynamo")  # it is private, and nothing depends on it


def without_opening_a_gpu() -> contextlib.AbstractContextManager[None]:
    """An open one survives no fork, and ignores a later CUDA_VISIBLE_DEVICES.

    This way of looking for one is slow, and optimisers look at every step, so it is for imports.
    """
    return environment(PYTORCH_NVML_BASED_CUDA_CHECK="1")


@atexit.register
def _let_go() -> None:
    """nanobind, which newer Triton uses, prints pages about leaks if it is never collected."""
    if any(kind.__name__ == "nb_meta" for kind in type.__subclasses__(type)):
        gc.unfreeze()


def leave(status: int) -> NoReturn:
    """End a command without that collection, which takes a good half second."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


@contextlib.contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set environment variables for an import, or for the start of a process."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
