"""Check-ups for the page. Each model is examined once, however many people ask about it."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from mnist_app.errors import UserError
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits, NotStarted
from mnist_app.runs.blueprint import Blueprint

REMEMBERED = 128
AT_ONCE = 2  # so that a module that hangs leaves a way past it


class Checks:
    def __init__(self, limits: Limits):
        self.limits = limits
        self.workers = ThreadPoolExecutor(AT_ONCE)
        self.results: dict[str, Future[tasks.Description]] = {}
        self.wanted: dict[object, str] = {}  # by owner
        self.lock = threading.Lock()

    def ask(self, owner: object, blueprint: Blueprint, classes: int) -> Future[tasks.Description]:
        """Each owner waits for one at most: typing in the builder makes a new model at each key."""
        key = repr((blueprint, classes))
        with self.lock:
            earlier, self.wanted[owner] = self.wanted.pop(owner, key), key
            if earlier in self.results and earlier not in self.wanted.values():
                self.results[earlier].cancel()
            result = self.results.pop(key, None)
            if result is None or _is_void(result):
                arguments = (blueprint, classes, self.limits.parameters)
                result = self.workers.submit(
                    Job(tasks.describe, *arguments, limits=self.limits).run
                )
            self.results[key] = result
            _forget_oldest(self.results)
            _forget_oldest(self.wanted)
            return result

    def wait_for(self, blueprint: Blueprint, classes: int) -> tasks.Description:
        result = self.ask(threading.get_ident(), blueprint, classes)
        if result.cancelled():
            raise UserError("The server is busy. Try again.")
        return result.result()


def _is_void(result: Future[tasks.Description]) -> bool:
    return result.cancelled() or (result.done() and isinstance(result.exception(), NotStarted))


def _forget_oldest(recent: dict) -> None:
    if len(recent) > REMEMBERED:
        del recent[next(iter(recent))]
