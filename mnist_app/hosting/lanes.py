"""Decide whose turn it is, so that no visitor and no module holds up the rest.

Python runs one thread at a time, so many threads at once only slow each other down. Instead each
run has a lane, with one thread, for ordinary drawings, and another for each kind of slow work.
"""

import asyncio
import contextlib
import ctypes
import math
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, Literal, TypeVar

from mnist_app.errors import UserError

HUNG_SECONDS = {"quick": 15, "large": 30, "inside": 30, "dataset": 120}
TURN_SECONDS = 2  # slow work waits this long for other runs' work of its kind
REST_SECONDS = 30  # a lane that hung refuses work for this long
IDLE_SECONDS = 300
# A drawing lets go of Python's lock at each of its tensor operations. Beside a busy thread, it
# waits this long to get it back; the default of 5 ms would add up to a tenth of a second.
SWITCH_SECONDS = 0.0005
HUNG = "The module did not answer in time. Look for an endless loop, or try again in a minute."

Kind = Literal["quick", "large", "inside", "dataset"]
Result = TypeVar("Result")

_lanes: dict[tuple[Kind, Hashable], "_Lane"] = {}
_turns = {kind: threading.Lock() for kind in HUNG_SECONDS if kind != "quick"}


async def in_lane(kind: Kind, run: Hashable, work: Callable[[], Result]) -> Result:
    """Do work that calls a run's own code, which may never return."""
    lane = _lane(kind, run)
    if not lane.is_ended:
        result = asyncio.wrap_future(lane.add(work))
        while not lane.is_ended:
            await asyncio.wait([result], timeout=1)
            if result.done():
                return result.result()
            lane.watch()
    raise UserError(HUNG)


def _lane(kind: Kind, run: Hashable) -> "_Lane":
    now, lane = time.monotonic(), _lanes.get((kind, run))
    if lane is None or lane.expires < now:
        for key in [key for key, other in _lanes.items() if other.expires < now]:
            _lanes.pop(key).jobs.put(None)
        lane = _lanes[kind, run] = _Lane(kind)
    return lane


class _Lane:
    """A thread that does one job after another. Only the server's loop calls its methods."""

    def __init__(self, kind: Kind):
        sys.setswitchinterval(SWITCH_SECONDS)
        self.kind = kind
        self.jobs: SimpleQueue[tuple[Callable[[], Any], Future] | None] = SimpleQueue()
        self.deadline = math.inf  # of the job in hand
        self.expires = math.inf
        self.is_ended = False
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def add(self, work: Callable[[], Result]) -> Future[Result]:
        self.expires = time.monotonic() + IDLE_SECONDS
        future: Future[Result] = Future()
        self.jobs.put((work, future))
        return future

    def watch(self) -> None:
        """End the thread, as Ctrl-C would, if its job is overdue."""
        now = time.monotonic()
        if self.is_ended:
            return
        self.is_ended = now > self.deadline
        self.expires = now + (REST_SECONDS if self.is_ended else IDLE_SECONDS)
        if self.is_ended:
            thread = ctypes.c_ulong(self.thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Ended))

    def _serve(self) -> None:
        with contextlib.suppress(_Ended):
            while not self.is_ended and (job := self.jobs.get()):
                self._do(*job)
                del job  # it holds a whole request, and the next may be long in coming

    def _do(self, work: Callable[[], Any], future: Future) -> None:
        with _turn(self.kind):
            self.deadline = time.monotonic() + HUNG_SECONDS[self.kind]
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            self.deadline = math.inf


class _Ended(BaseException):
    """Not an Exception, so that a module's own `except Exception` lets it through."""


@contextlib.contextmanager
def _turn(kind: Kind) -> Iterator[None]:
    is_held = kind in _turns and _turns[kind].acquire(timeout=TURN_SECONDS)
    try:
        yield
    finally:
        if is_held:
            _turns[kind].release()
