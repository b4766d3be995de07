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
from typing import Any

import psutil
import torch

from mnist_app import hardware
from mnist_app.errors import UserError
from mnist_app.hosting import child
from mnist_app.importing import environment

# On Linux each job is forked from a process that has already imported PyTorch and read MNIST.
# Elsewhere forking is unsafe, and each job starts a new Python.
START_METHOD = os.environ.get("MNIST_APP_START_METHOD") or (
    "forkserver" if sys.platform == "linux" else "spawn"
)
STARTING = threading.Lock()
WINDING_UP_SHARE = 0.2  # of a time limit, left for saving and scoring


class Lost(UserError):
    """The process ended, or had to be ended, before its task did."""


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


class Worker:
    """A child process. It starts with its first job, and can do one job after another."""

    def __init__(self) -> None:
        self.process: Any = None

    def start(self, niceness: int) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        self.pipe, theirs = context.Pipe()
        inherited = [self.pipe] if START_METHOD == "fork" else []
        process = context.Process(
            target=child.main, args=(theirs, inherited, niceness), daemon=True
        )
        try:
            warm_up()
            with theirs, _starting() if START_METHOD == "spawn" else contextlib.nullcontext():
                process.start()
            self.pipe.recv()  # it has started; a slow import is no hang
            self.process, self.usage = process, psutil.Process(process.pid)
        except (EOFError, OSError, psutil.NoSuchProcess) as error:
            cause = getattr(error, "strerror", None) or "its process was killed"
            raise UserError(f"The job could not start: {cause}. Try again.") from None

    def close(self, wait: float = 0) -> int | None:
        """End the process, and return its exit code."""
        if not (process := self.process):
            return None
        self.process = None
        self.pipe.close()
        process.join(wait)
        process.kill()
        process.join()
        return process.exitcode


class Job:
    """Runs `task(link, *args)` in a child process. See `child.Link`."""

    def __init__(self, task: Callable[..., Any], *args: Any, limits: Limits | None = None):
        self.task, self.args, self.limits = task, args, limits or Limits()
        self.reason: str | None = None  # why it has been asked to stop
        self.started: float | None = None
        self.abandoned = False  # set this to end it at once, and keep nothing

    def stop(self, reason: str) -> None:
        self.reason = self.reason or reason

    def seconds_until_stopped(self) -> float:
        used = time.monotonic() - self.started if self.started else 0
        return self.limits.seconds * (1 - WINDING_UP_SHARE) - used

    def run(
        self, on_report: Callable[[Any], object] = lambda report: None, worker: Worker | None = None
    ) -> Any:
        """Wait for the task and return its result. Any failure is a UserError."""
        used = worker or Worker()
        if not used.process or used.pipe.poll():  # an idle one says nothing, unless it has died
            used.close()
            used.start(self.limits.niceness)
        try:
            kind, content = self._follow(used, on_report)
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            code = used.close(wait=5) or 0
            cause = "was killed, crashed or ran out of memory" if code < 0 else "made Python exit"
            raise Lost(f"The module {cause} (exit code {code}).") from None
        except BaseException:
            used.close()
            raise
        if not worker:
            used.close(wait=1)  # let it free its semaphores, or Python warns about them
        if kind == "error":
            raise UserError(content)
        return content

    def _follow(self, worker: Worker, on_report: Callable[[Any], object]) -> tuple[str, Any]:
        pipe, usage = worker.pipe, worker.usage
        # Pickled plainly, or tensors would need shared memory.
        pipe.send_bytes(pickle.dumps((self.task, self.args, self.limits.patience)))
        self.started, asked = time.monotonic(), False
        last_heard = sum(usage.cpu_times()[:2])
        while True:
            if self.seconds_until_stopped() < 0:
                self.stop(f"It reached this server's limit of {self.limits.seconds:.0f} seconds.")
            if self.reason and not asked:
                asked = True
                with contextlib.suppress(ConnectionError):  # it has just finished
                    pipe.send(self.reason)

            kind, content = pipe.recv() if pipe.poll(0.05) else (None, None)
            if kind in ("result", "error"):
                return kind, content
            if kind == "hung":
                raise Lost(content)
            if kind == "report":
                on_report(content)

            with contextlib.suppress(psutil.NoSuchProcess):  # its last words may still be unread
                used = sum(usage.cpu_times()[:2])
                last_heard = used if kind else last_heard
                self._check_limits(usage.memory_info().rss, used - last_heard)

    def _check_limits(self, memory: int, silence: float) -> None:
        limits = self.limits
        if self.abandoned:
            raise Lost("It was no longer wanted.")
        if memory > limits.memory:
            raise Lost(f"The module used more than {limits.memory / 2**30:.1f} GB of memory.")
        if self.seconds_until_stopped() < -limits.seconds * WINDING_UP_SHARE:
            raise UserError(f"The job passed this server's limit of {limits.seconds:.0f} seconds.")
        # The child's own watch cannot run while one endless call, such as 9**9**9, holds Python.
        if silence > max(3 * limits.patience, 5) * hardware.cpu_count():
            raise Lost(f"{child.HUNG}.")


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    """A new Python gets our import path. It would otherwise look in the current folder first,
    where a learner's `profile.py` or `random.py` could hide the standard library's."""
    path = os.pathsep.join(sys.path)
    with STARTING, environment(PYTHONSAFEPATH="1", PYTHONPATH=path):
        yield
