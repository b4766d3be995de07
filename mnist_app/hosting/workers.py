"""Quick answers from a run, such as reading a drawing.

A run is a learner's code, which may hang or crash. So it answers from a child process, which stays
for the next question. Slow kinds of work wait in lanes of their own, and hold up no drawing.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar
from weakref import WeakValueDictionary

from anyio import to_thread

from mnist_app import hardware
from mnist_app.errors import UserError
from mnist_app.hosting.child import Link
from mnist_app.hosting.process import Job, Limits, Lost, Worker
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import store
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.shelf import shipped

Lane = Literal["quick", "large", "inside", "dataset"]
Result = TypeVar("Result")

PATIENCE: dict[Lane, float] = {"quick": 15, "large": 30, "inside": 30, "dataset": 120}  # seconds
TURN_SECONDS = 2  # after this, work that is still going lets the next in its lane begin
REST_SECONDS = 30  # a run that hung or crashed is refused for this long
MAX_CORES = 4


class Workers:
    def __init__(self) -> None:
        self.cores = min(hardware.cpu_count(), MAX_CORES)
        self.limits = {lane: Limits(patience=seconds) for lane, seconds in PATIENCE.items()}
        self.ours = set(shipped().values())
        self.idle: list[Worker] = []
        self.turns: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()
        self.resting: dict[Hashable, tuple[float, str]] = {}  # until when, and why

    async def use(
        self, lane: Lane, model: Path | Predictor, work: Callable[[Predictor], Result]
    ) -> Result:
        """`work(model)`, for a run's folder or a live model. `work` must be fit to pickle."""
        if isinstance(model, Predictor):  # it exists only in this process
            async with self._line((lane, model), 1):
                return await to_thread.run_sync(work, model, abandon_on_cancel=True)

        at_once = self.cores if lane == "quick" else 1
        key, is_ours = (lane, model, store.read(model).id), model in self.ours
        # One at a time for a learner's run, so that if it hangs, it holds one worker.
        async with self._line(key, at_once if is_ours else 1), self.turn(lane, at_once):
            until, reason = self.resting.get(key, (0, ""))
            if time.monotonic() < until:
                raise UserError(reason)
            if is_ours and not self.idle:  # it cannot hang, so it need not wait for a new worker
                return await to_thread.run_sync(_answer, None, model, work)
            worker = self.idle.pop() if self.idle else Worker()
            job = Job(_answer, model, work, limits=self.limits[lane])
            try:
                return await to_thread.run_sync(partial(job.run, worker=worker))
            except Lost as error:
                if not is_ours:
                    self.resting[key] = time.monotonic() + REST_SECONDS, str(error)
                raise
            finally:
                self._keep(worker)

    @contextlib.asynccontextmanager
    async def turn(self, lane: Lane, at_once: int = 1) -> AsyncIterator[None]:
        line = self._line(lane, at_once)
        await line.acquire()
        overdue = asyncio.create_task(asyncio.sleep(TURN_SECONDS))
        overdue.add_done_callback(lambda _: line.release())
        try:
            yield
        finally:
            overdue.cancel()

    def warm_up(self, folder: Path, count: int) -> None:
        """Start workers, and let each load a run. This waits for them."""
        for _ in range(count):
            worker = Worker()
            with contextlib.suppress(UserError):  # whoever draws for that run will be told
                Job(_answer, folder, partial(read_strokes, [[[0, 0], [0, 99]]])).run(worker=worker)
            self._keep(worker)

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()

    def _line(self, key: Hashable, at_once: int) -> asyncio.Semaphore:
        return self.turns.setdefault(key, asyncio.Semaphore(at_once))

    def _keep(self, worker: Worker) -> None:
        if worker.process and len(self.idle) <= self.cores:
            self.idle.append(worker)
        else:
            worker.close()


def _answer(link: Link | None, folder: Path, work: Callable[[Predictor], Result]) -> Result:
    return work(store.load(folder))
