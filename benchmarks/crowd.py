"""The server's memory, and many visitors at once."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles

import psutil

from tests import support
from tests.client import Visitor

VISITORS, PER_SECOND, SECONDS = 30, 2, 60


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def keep_drawing(visitor, number):
    """Returns each answer's seconds, and whether it was the answer to this visitor's drawing."""
    chance, results = random.Random(number), []
    started = time.perf_counter() + chance.random() / PER_SECOND
    for turn in range(SECONDS * PER_SECOND):
        due = started + turn / PER_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        digit, left = chance.choice(list(support.SHAPES)), 10 * number
        response = visitor.read(support.strokes(digit, left=left))
        answer = response.json() if response.is_success else {}
        is_mine = answer.get("text") == digit and 0 <= answer["digits"][0]["box"][0] - left < 20
        results.append((time.perf_counter() - due, is_mine))
    return results


def crowd(home):
    with support.server(home, "--public") as server, ThreadPoolExecutor(VISITORS + 1) as pool:
        trainer, *visitors = (Visitor(server.url) for _ in range(VISITORS + 1))
        training = trainer.events("train", Epochs=1000)
        next(message for message in training if "left" in message)
        watching = pool.submit(lambda: all(training))
        drawing = [pool.submit(keep_drawing, v, number) for number, v in enumerate(visitors)]
        time.sleep(10)
        early = megabytes(server)
        seconds, right = zip(*(pair for one in drawing for pair in one.result()), strict=True)
        late, still_training = megabytes(server), not watching.done()
        trainer.call("stop")
    percentiles = quantiles(seconds, n=100)
    yield (
        f"{VISITORS} visitors, median and 95th percentile",
        f"{percentiles[49] * 1e3:.0f} ms, {percentiles[94] * 1e3:.0f} ms",
    )
    yield (
        "Errors or crossed answers",
        f"{right.count(False)} of {len(right)}; training throughout: {still_training}",
    )
    yield "Memory after 10 s and at the end", f"{early:.0f} MB, {late:.0f} MB"


def long_use(home):
    script = "import torch, gradio, psutil; print(psutil.Process().memory_info().rss / 1e6)"
    bare = float(subprocess.check_output([sys.executable, "-c", script]))
    with support.server(home) as server:
        visitor, sizes = Visitor(server.url), []
        for number in range(1, 21):
            assert "trained" in visitor.call("train", **{"Training images": 5000})
            for count in range(500):
                visitor.read(support.strokes("7"), f"QuickNet-{number}").raise_for_status()
                if number == 1 and count == 0:
                    sizes.append(megabytes(server))
        first, last = sizes[0], megabytes(server)
        helpers = sum(p.memory_full_info().uss for p in psutil.Process(server.pid).children()) / 1e6
    yield (
        "Server memory above `import torch, gradio`",
        f"{first - bare:.0f} MB, and {helpers:.0f} MB private to the warm worker",
    )
    yield (
        "After 10,000 drawings and 20 runs",
        f"{last:.0f} MB against {first:.0f} MB, {last / first:.2f}×",
    )


def run(home):
    yield from crowd(home)
    yield from long_use(home)
