"""Work in a child process, so that a module that hangs or crashes takes nothing else with it."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from mnist_app import hardware
from mnist_app.errors import UserError

# A task calls this to report. The answer is False once it has been asked to stop.
Tell = Callable[[Any], bool]

# On Linux each job is forked from a process that has already imported PyTorch and read MNIST.
# Elsewhere forking is unsafe, and each job starts a new Python.
PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


def warm_up() -> None:
    """Start that process, without waiting for it."""
    if sys.platform == "linux":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(["mnist_app.jobs.warm"])
        forkserver.ensure_running()


@dataclass(frozen=True)
class Limits:
    seconds: float = float("inf")  # then the job is asked to stop
    silence: float = 20  # seconds without a report before a job counts as hung
    memory: int = field(default_factory=lambda: hardware.memory_bytes() // 2)
    parameters: int = 200_000_000


class Job:
    """Runs `task(tell, *args)` in a process of its own."""

    def __init__(self, task: Callable[..., Any], *args: Any, limits: Limits | None = None):
        self.task, self.args, self.limits = task, args, limits or Limits()
        self.stop = threading.Event()  # set it to ask the task to wind up

    def run(self, on_report: Callable[[Any], object] = lambda report: None) -> Any:
        """Wait for the task and return its result. Any failure is a UserError."""
        warm_up()
        ours, theirs = PROCESSES.Pipe()
        process = PROCESSES.Process(target=_work, args=(theirs, self.task, self.args), daemon=True)
        process.start()
        theirs.close()
        try:
            ours.recv()  # it has started; a slow import is no hang
            return self._follow(process, ours, on_report)
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            process.join(1)
            killed = (process.exitcode or 0) < 0
            cause = "crashed, or ran out of memory" if killed else "made Python exit"
            raise UserError(f"The module {cause} (exit code {process.exitcode}).") from None
        finally:
            process.kill()
            process.join()
            ours.close()

    def _follow(
        self, process: BaseProcess, pipe: Connection, on_report: Callable[[Any], object]
    ) -> Any:
        started = heard = time.monotonic()
        longest_gap, asked_to_stop = 0.0, False
        while True:
            if pipe.poll(0.05):
                kind, content = pipe.recv()
                if kind != "report":
                    process.join(1)  # let it free its semaphores, or Python warns about them
                if kind == "result":
                    return content
                if kind == "error":
                    raise UserError(content)
                on_report(content)
                longest_gap = max(longest_gap, time.monotonic() - heard)
                heard = time.monotonic()
            elif psutil.Process(process.pid).memory_info().rss > self.limits.memory:
                gigabytes = self.limits.memory / 2**30
                raise UserError(f"The module used more than {gigabytes:.1f} GB of memory.")

            if time.monotonic() - started > self.limits.seconds:
                self.stop.set()
            if self.stop.is_set() and not asked_to_stop:
                asked_to_stop = True
                with contextlib.suppress(ConnectionError):  # it has just finished
                    pipe.send("stop")
            # A model that has always been slow is given longer.
            patience = (5 if asked_to_stop else self.limits.silence) + 4 * longest_gap
            if time.monotonic() - heard > patience:
                raise UserError(
                    f"The module did not answer for {patience:.0f} seconds, so it was ended. "
                    "Look for an endless loop."
                )


def _work(pipe: Connection, task: Callable[..., Any], args: tuple[Any, ...]) -> None:
    """The child's side."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    os.dup2(2, 1)  # a module's prints must not mix with JSON on standard output
    if hasattr(os, "nice"):
        os.nice(5)  # drawings are answered first
    threading.Thread(target=_outlive_parent_briefly, daemon=True).start()

    def send(kind: str, content: Any) -> bool:
        try:
            pipe.send((kind, content))
            return not pipe.poll()
        except OSError:  # the parent is gone: wind up, so that the work is saved
            return False

    send("started", None)
    try:
        send("result", task(lambda report: send("report", report), *args))
    except UserError as error:
        send("error", str(error))
    except SystemExit:
        send("error", "The module called exit(). Remove that call.")
    except Exception as error:
        traceback.print_exc()
        send("error", f"The job failed with {type(error).__name__}.")


def _outlive_parent_briefly() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        time.sleep(60)
        os._exit(1)
