"""Decide whose turn it is, so that no visitor and no module holds up the rest.

Python runs one thread at a time, so many threads at once only slow each other down. Work waits
in a lane instead: ordinary drawings in one for each run, and each kind of slow work in its own.
"""

import asyncio
import contextlib
import ctypes
import math
import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, Literal, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread

from mnist_app.errors import UserError

TURN_SECONDS = 2  # after this, slow work goes on beside whatever is next in its lane
HUNG_SECONDS = {"quick": 15, "large": 30, "inside": 30, "dataset": 120}
REST_SECONDS = 30  # a run that hung is refused for this long
HUNG = "The module did not answer in time. Look for an endless loop, or try again in a minute."

Lane = Literal["quick", "large", "inside", "dataset"]
Result = TypeVar("Result")

_locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
_resting_until: dict[Hashable, float] = {}
_threads = CapacityLimiter(math.inf)  # the lanes are the limit


async def in_lane(lane: Lane, run: Hashable, work: Callable[[], Result]) -> Result:
    """Do work that calls a run's own code, which may never return."""
    async with _lock((lane, run)):
        if time.monotonic() < _resting_until.get(run, 0):
            raise UserError(HUNG)
        turn = _Turn(work)
        async with contextlib.nullcontext() if lane == "quick" else _lock(lane):
            task = asyncio.ensure_future(to_thread.run_sync(turn.take, limiter=_threads))
            await asyncio.wait([task], timeout=TURN_SECONDS)
        if not task.done():
            await asyncio.wait([task], timeout=HUNG_SECONDS[lane] - TURN_SECONDS)
        if task.done():
            return task.result()
        _resting_until[run] = time.monotonic() + REST_SECONDS
        turn.interrupt()
        task.cancel()
        raise UserError(HUNG)


def _lock(key: Hashable) -> asyncio.Lock:
    return _locks.setdefault(key, asyncio.Lock())


class _Interrupted(BaseException):
    """Not an Exception, so that a module's own `except Exception` lets it through."""


class _Turn(Generic[Result]):
    """Work in a thread, which another thread can end as Ctrl-C would."""

    def __init__(self, work: Callable[[], Result]):
        self.work = work
        self.thread: int | None = None
        self.ending = threading.Lock()  # or the interruption could reach the thread's next work

    def take(self) -> Result:
        self.thread = threading.get_ident()
        try:
            return self.work()
        finally:
            with self.ending:
                self.thread = None

    def interrupt(self) -> None:
        with self.ending:
            if self.thread is not None:
                raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
                raise_in_thread(ctypes.c_ulong(self.thread), ctypes.py_object(_Interrupted))
