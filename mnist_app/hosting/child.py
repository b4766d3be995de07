"""A job's own side: it runs tasks, and watches for a learner's code that never returns."""

import contextlib
import gc
import math
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

import torch

from mnist_app.errors import UserError
from mnist_app.runs.importer import TRACEBACK_PREFIX

HUNG = "The module did not answer, so it was ended. Look for an endless loop"
CLOSED = "The app was closed."
TICK = 0.25  # seconds between looks
ASLEEP = 0.001  # processor seconds in a tick, below which the code is waiting for something


class Link:
    """A task's line to the process that started it."""

    def __init__(self, pipe: Connection):
        self.pipe, self.lock = pipe, threading.RLock()
        self.patience = math.inf  # between tasks; one that knows its model to be slow may raise it
        self.reason: str | None = None

    def tell(self, report: Any) -> str | None:
        """Report progress. The answer is None, or the reason why the task should wind up."""
        self.send("report", report)
        with contextlib.suppress(EOFError, OSError):
            if not self.reason and self.pipe.poll():
                self.reason = self.pipe.recv()
        return self.reason

    def send(self, kind: str, content: Any = None) -> None:
        try:
            with self.lock:
                self.pipe.send_bytes(pickle.dumps((kind, content)))
        except OSError:  # so it winds up, and the work is saved
            self.reason = CLOSED


def on_closing(handler: Callable[[], object]) -> None:
    """Call `handler` when the process is told to end or its terminal is closed, and do not die."""

    def receive(number: int, frame: object) -> None:
        if number != signal.SIGTERM:  # writing to a closed terminal would raise an error
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        handler()

    signal.signal(signal.SIGTERM, receive)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup`
        signal.signal(signal.SIGHUP, receive)


def main(pipe: Connection, inherited: list[Connection], niceness: int) -> None:
    def wind_up() -> None:
        link.reason = link.reason or CLOSED
        if link.patience == math.inf:
            os._exit(0)

    link = Link(pipe)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    on_closing(wind_up)
    os.dup2(2, 1)  # a module's prints must not mix with JSON on standard output
    for parents_end in inherited:
        parents_end.close()
    if hasattr(os, "nice"):
        os.nice(niceness)
    torch.set_num_threads(1)  # a training asks for more if they help
    gc.freeze()  # or the collector would stop the work to search all of PyTorch

    link.send("started")
    threading.Thread(target=_watch, args=(link, threading.get_ident()), daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while not link.reason and not isinstance(work := pipe.recv(), str):  # a stop, too late
            task, args, link.patience = work
            outcome = _attempt(link, task, args)
            with link.lock:
                link.patience = math.inf
            link.send(*outcome)
    gc.unfreeze()


def _attempt(link: Link, task: Callable[..., Any], args: tuple) -> tuple[str, Any]:
    try:
        return "result", task(link, *args)
    except UserError as error:
        return "error", str(error)
    except SystemExit:
        return "error", "The module called exit(). Remove that call."
    except Exception as error:
        traceback.print_exc()
        return "error", f"The job failed with {type(error).__name__}."


def _watch(link: Link, thread: int) -> None:
    """End the job if one call of the learner's code goes on and on.

    Slow is not hung: on a busy machine, time spent waiting for a processor does not count.
    Nor does our own work, however long it takes.
    """
    call, spent, clock = None, 0.0, time.process_time()
    while spent < link.patience:
        time.sleep(TICK)
        with link.lock:
            if link.patience < math.inf:
                link.send("alive")
        used, clock = time.process_time() - clock, time.process_time()
        frames = _learners_frames(thread)
        if frames and frames[0] is call:
            spent += used if used > ASLEEP else TICK
        else:
            call, spent = frames[0] if frames else None, 0
    link.send("hung", f"{HUNG} in `{frames[-1].f_code.co_name}`.")
    os._exit(1)


def _learners_frames(thread: int) -> list[FrameType]:
    """Outermost first; none while a library is being imported, which can rightly take long."""
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib") and not frames:
            return []
        if file.startswith(TRACEBACK_PREFIX):
            frames.append(frame)
    return frames[::-1]
