"""Training for a whole class on a public server, and for one person on a busy machine."""

import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.training import ours
from tests import support
from tests.client import Visitor

CLASS, BUSY_RUNS, LOOPS_A_CORE = 30, 20, 4


def follow(visitor, stop_after=float("inf"), **setup):
    """Press Train, and ask for news as often as the page does. Returns whether a run was kept."""
    started = time.monotonic()
    assert not visitor.train(**{"model": "QuickNet"} | setup)
    while (pulse := visitor.pulse())["busy"]:
        if time.monotonic() - started > stop_after:
            visitor.press("stop")
        time.sleep(pulse["pause"])
    return "test images" in visitor.press("show", {"shown": []}).text


def a_class(server):
    def back_to_back(count):
        started = time.perf_counter()
        for _ in range(count):
            ours("QuickNet")
        return time.perf_counter() - started

    back_to_back(1)
    alone = back_to_back(CLASS // 2)  # half before and half after, as the machine's speed drifts
    visitors, usage = [Visitor(server.url) for _ in range(CLASS)], psutil.Process(server.pid)
    started, used = time.perf_counter(), sum(usage.cpu_times()[:2])
    with ThreadPoolExecutor(CLASS) as threads:
        saved = sum(threads.map(follow, visitors))
    seconds, used = time.perf_counter() - started, sum(usage.cpu_times()[:2]) - used
    alone += back_to_back(CLASS // 2)
    result = f"{saved} saved in {seconds:.0f} s against {alone:.0f} s, {seconds / alone:.2f}×"
    yield f"{CLASS} visitors press Train together", result
    yield "The server's share of a core meanwhile", f"{used / seconds:.0%}"


@contextlib.contextmanager
def busy_machine():
    command = [sys.executable, "-c", "while True: pass"]
    loops = [subprocess.Popen(command) for _ in range(LOOPS_A_CORE * os.cpu_count())]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()


def under_load(server):
    """A third run to their end, a third are stopped after 8 s, and a third at once."""
    ways = [{}, {"stop_after": 8, "epochs": 50}, {"stop_after": 0, "model": "DigitNet"}]
    started = time.perf_counter()
    with busy_machine():
        kept = sum(follow(Visitor(server.url), **ways[n % 3]) for n in range(BUSY_RUNS))
    each = (time.perf_counter() - started) / BUSY_RUNS
    result = f"{kept} of {BUSY_RUNS} kept and scored, in {each:.0f} s each"
    yield f"With {LOOPS_A_CORE} busy loops for each core", result


def run(home):
    with support.server(home, "--public") as server:
        follow(Visitor(server.url))
        yield from a_class(server)
    with support.server(home) as server:
        follow(Visitor(server.url))
        yield from under_load(server)
