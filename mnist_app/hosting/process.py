"""Work in a child process, so that a module that hangs or crashes takes nothing else with it."""

import contextlib
import multiprocessing
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any
from unittest import mock

import psutil
import torch

from mnist_app import hardware
from mnist_app.errors import UserError
from mnist_app.hosting import child

# On Linux each job is forked from a process that has already imported PyTorch and read MNIST.
# Elsewhere forking is unsafe, and each job starts a new Python.
START_METHOD = os.environ.get("MNIST_APP_START_METHOD") or (
    "forkserver" if sys.platform == "linux" else "spawn"
)
STARTING = threading.Lock()
WINDING_UP_SHARE = 0.2  # of a time limit, left for saving and scoring


class Lost(UserError):
    """The process ended, or had to be ended, before its task did."""


class NotStarted(UserError):
    """No fault of the task's, so it is worth another try."""


@dataclass(frozen=True)
class Limits:
    seconds: float = float("inf")  # for the whole job, by the clock
    patience: float = 10  # processor seconds in one call of a learner's code
    memory: int = field(default_factory=lambda: hardware.memory_bytes() // 2)
    parameters: int = 200_000_000
    niceness: int = 0  # higher gives way to other work


def fork_from_here() -> None:
    """For a process that only starts jobs and waits: spare it importing PyTorch a second time.

    It must not have computed with PyTorch yet, since PyTorch's threads do not survive a fork.
    """
    global START_METHOD
    if START_METHOD == "forkserver":
        START_METHOD = "fork"
        torch.set_num_threads(1)


def warm_up() -> None:
    """Start the process that jobs are forked from, without waiting for it."""
    if START_METHOD == "forkserver":
        from multiprocessing import forkserver

        with _starting():
            forkserver.set_forkserver_preload(["mnist_app.hosting.warm"])
            forkserver.ensure_running()


class Job:
    """Runs `task(link, *args)` in a process of its own. See `child.Link`."""

    def __init__(self, task: Callable[..., Any], *args: Any, limits: Limits | None = None):
        self.task, self.args, self.limits = task, args, limits or Limits()
        self.reason: str | None = None  # why it has been asked to stop
        self.started: float | None = None

    def stop(self, reason: str) -> None:
        self.reason = self.reason or reason

    def seconds_until_stopped(self) -> float:
        used = time.monotonic() - self.started if self.started else 0
        return self.limits.seconds * (1 - WINDING_UP_SHARE) - used

    def run(self, on_report: Callable[[Any], object] = lambda report: None) -> Any:
        """Wait for the task and return its result. Any failure is a UserError."""
        context: Any = multiprocessing.get_context(START_METHOD)
        ours, theirs = context.Pipe()
        work = pickle.dumps((self.task, self.args))  # plainly, or tensors would need shared memory
        inherited = [ours] if START_METHOD == "fork" else []
        arguments = (theirs, inherited, work, self.limits.patience, self.limits.niceness)
        process = context.Process(target=child.main, args=arguments, daemon=True)
        with ours:
            with theirs:
                _start(process)
            try:
                return self._follow(process, ours, on_report)
            except (EOFError, ConnectionError, psutil.NoSuchProcess):
                process.join(5)
                killed = (process.exitcode or 0) < 0
                cause = "was killed, crashed or ran out of memory" if killed else "made Python exit"
                raise Lost(f"The module {cause} (exit code {process.exitcode}).") from None
            finally:
                process.kill()
                process.join()

    def _follow(self, process: Any, pipe: Connection, on_report: Callable[[Any], object]) -> Any:
        pipe.recv()  # it has started; a slow import is no hang
        self.started, asked = time.monotonic(), False
        usage = psutil.Process(process.pid)
        last_heard = sum(usage.cpu_times()[:2])
        while True:
            if self.seconds_until_stopped() < 0:
                self.stop(f"It reached this server's limit of {self.limits.seconds:.0f} seconds.")
            if self.reason and not asked:
                asked = True
                with contextlib.suppress(ConnectionError):  # it has just finished
                    pipe.send(self.reason)

            kind, content = pipe.recv() if pipe.poll(0.05) else (None, None)
            if kind == "result":
                process.join(1)  # let it free its semaphores, or Python warns about them
                return content
            if kind in ("error", "hung"):
                raise (Lost if kind == "hung" else UserError)(content)
            if kind == "report":
                on_report(content)

            with contextlib.suppress(psutil.NoSuchProcess):  # its last words may still be unread
                used = sum(usage.cpu_times()[:2])
                last_heard = used if kind else last_heard
                self._check_limits(usage.memory_info().rss, used - last_heard)

    def _check_limits(self, memory: int, silence: float) -> None:
        limits = self.limits
        if memory > limits.memory:
            raise Lost(f"The module used more than {limits.memory / 2**30:.1f} GB of memory.")
        if self.seconds_until_stopped() < -limits.seconds * WINDING_UP_SHARE:
            raise UserError(f"The job passed this server's limit of {limits.seconds:.0f} seconds.")
        # The child's own watch cannot run while one endless call, such as 9**9**9, holds Python.
        if silence > max(3 * limits.patience, 5) * hardware.cpu_count():
            raise Lost(f"{child.HUNG}.")


def _start(process: Any) -> None:
    try:
        warm_up()
        with _starting() if START_METHOD == "spawn" else contextlib.nullcontext():
            process.start()
    except (EOFError, OSError) as error:
        cause = getattr(error, "strerror", None) or "its process was killed"
        raise NotStarted(f"The job could not start: {cause}. Try again.") from None


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    """A new Python gets our import path. It would otherwise look in the current folder first,
    where a learner's `profile.py` or `random.py` could hide the standard library's."""
    path = os.pathsep.join(sys.path)
    with STARTING, mock.patch.dict(os.environ, PYTHONSAFEPATH="1", PYTHONPATH=path):
        yield
