"""A job's own side: it runs the task, and watches for a learner's code that never returns."""

import contextlib
import gc
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

from mnist_app.errors import UserError
from mnist_app.runs.importer import TRACEBACK_PREFIX

HUNG = "The module did not answer, so it was ended. Look for an endless loop"
TICK = 0.25  # seconds between looks
ASLEEP = 0.001  # processor seconds in a tick, below which the code is waiting for something


class Link:
    """A task's line to the process that started it."""

    def __init__(self, pipe: Connection, patience: float):
        self.pipe, self.lock = pipe, threading.Lock()
        self.patience = patience  # a task that knows its model to be slow may raise this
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
                self.pipe.send((kind, content))
        except OSError:  # so it winds up, and the work is saved
            self.reason = "The app was closed."


def main(
    pipe: Connection, inherited: list[Connection], work: bytes, patience: float, niceness: int
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    os.dup2(2, 1)  # a module's prints must not mix with JSON on standard output
    for parents_end in inherited:
        parents_end.close()
    task, args = pickle.loads(work)  # made by `Job.run`, a moment ago
    if hasattr(os, "nice"):
        os.nice(niceness)
    gc.freeze()  # or the collector would stop the work to search all of PyTorch

    link = Link(pipe, patience)
    link.send("started")
    threading.Thread(target=_watch, args=(link, threading.get_ident()), daemon=True).start()
    try:
        link.send("result", task(link, *args))
    except UserError as error:
        link.send("error", str(error))
    except SystemExit:
        link.send("error", "The module called exit(). Remove that call.")
    except Exception as error:
        traceback.print_exc()
        link.send("error", f"The job failed with {type(error).__name__}.")
    gc.unfreeze()


def _watch(link: Link, thread: int) -> None:
    """End the job if one call of the learner's code goes on and on.

    Slow is not hung: on a busy machine, time spent waiting for a processor does not count.
    Nor does our own work, however long it takes.
    """
    call, spent, clock = None, 0.0, time.process_time()
    while spent < link.patience:
        time.sleep(TICK)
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
