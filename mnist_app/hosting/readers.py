"""Processes that share a public server's drawings among its cores.

One Python process reads on one core at most, which a class of a hundred fills. These take only
the shipped runs, which cannot hang, so nothing needs to watch them.
"""

import asyncio
import contextlib
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import torch

from mnist_app import hardware
from mnist_app.hosting import process
from mnist_app.runs import store
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.shelf import shipped

MAX_READERS = 4

Result = TypeVar("Result")


class Readers:
    def __init__(self) -> None:
        self.count = min(hardware.cpu_count(), MAX_READERS)
        # Without a process to fork from, each would import its own PyTorch.
        is_worth_it = self.count > 1 and process.START_METHOD == "forkserver"
        self.runs = frozenset(shipped().values() if is_worth_it else ())
        self.pool: ProcessPoolExecutor | None = None
        self.starting = threading.Lock()

    async def use(self, folder: Path, work: Callable[[Predictor], Result]) -> Result | None:
        """`work(model)` in a reader, or None if they are not ready. The first call starts them."""
        if self.pool:
            try:
                return await asyncio.wrap_future(self.pool.submit(_use, folder, work))
            except BrokenExecutor:  # one was killed
                self.pool = None
        if self.starting.acquire(blocking=False):
            threading.Thread(target=self._start, args=[folder], daemon=True).start()
        return None

    def _start(self, folder: Path) -> None:
        # If they cannot start, or the server is closing, it goes on reading by itself.
        with contextlib.suppress(OSError, EOFError, RuntimeError):
            process.warm_up()
            context = multiprocessing.get_context("forkserver")
            pool = ProcessPoolExecutor(self.count, context, _prepare, (folder,))
            list(pool.map(abs, range(self.count)))  # any work, to make them start
            self.pool = pool
            self.starting.release()


def _prepare(folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server to act on
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()
    torch.set_num_threads(1)
    store.load(folder)
    gc.freeze()  # or the collector would hold up a drawing to search all of PyTorch


def _end_with(server: Any) -> None:
    server.join()
    os._exit(0)


def _use(folder: Path, work: Callable[[Predictor], Result]) -> Result:
    return work(store.load(folder))
