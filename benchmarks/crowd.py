"""A class on one public server, and the server's memory.

With MNIST_APP_BASELINE naming a checkout of another release, that is measured in the same way.
"""

import contextlib
import http.client
import json
import math
import os
import random
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles
from urllib.parse import urlsplit

import psutil

from tests import support
from tests.client import Visitor

VISITORS, PER_SECOND, SECONDS = 100, 2, 30
BYSTANDERS, HEAVY_VISITORS, PHOTOS, STALLED = 10, 4, 30, 4
# Each checkout's own test client starts a training, and then follows it as a page would.
TRAINER = """
import sys
from tests.client import Visitor
visitor = Visitor(sys.argv[1])
visitor.train(model="QuickNet", epochs=100)
print(bool(visitor.wait_for("Training QuickNet")), flush=True)
visitor.wait_for()
"""


def connect(url):
    """The standard library's client, since httpx would use more of the cores than the server."""
    return contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=300))


def ask(connection, route, body):
    """The answer, or {} if it was refused."""
    connection.request("POST", f"/gradio_api/mnist/{route}", body, {"X-Run": "DigitNet"})
    response = connection.getresponse()
    reply = response.read()
    return json.loads(reply) if response.status == 200 else {}


def keep_drawing(url, number, seconds, per_second):
    """Returns each answer's delay, and whether it was the answer to this visitor's drawing."""
    chance, results = random.Random(number), []
    started = time.perf_counter() + chance.random() / per_second
    with connect(url) as connection:
        for turn in range(seconds * per_second):
            due = started + turn / per_second
            time.sleep(max(0, due - time.perf_counter()))
            digit, left = chance.choice(list(support.SHAPES)), 30 * number
            answer = ask(connection, "strokes", json.dumps(support.strokes(digit, left=left)))
            is_mine = answer.get("text") == digit and 0 <= answer["digits"][0]["box"][0] - left < 20
            results.append((time.perf_counter() - due, is_mine))
    return results


def drawing(url, visitors, seconds):
    with ThreadPoolExecutor(visitors) as pool:
        each = pool.map(lambda n: keep_drawing(url, n, seconds, PER_SECOND), range(visitors))
        delays, right = zip(*(pair for results in each for pair in results), strict=True)
    median, late = (1000 * quantiles(delays, n=100)[place] for place in (49, 94))
    return f"median {median:.0f} ms, 95% within {late:.0f} ms, {right.count(False)} errors"


@contextlib.contextmanager
def flooding(url, visitors, strokes):
    """Visitors who send a drawing again as soon as it is answered. Yields their answers."""
    answers, done, body = [], threading.Event(), json.dumps(strokes)

    def flood():
        with connect(url) as connection:
            while not done.is_set():
                answers.append(bool(ask(connection, "strokes", body)))

    with ThreadPoolExecutor(visitors) as pool:
        floods = [pool.submit(flood) for _ in range(visitors)]
        try:
            yield answers
        finally:
            done.set()
        for one in floods:
            one.result()


def worst_drawing():
    """100 zeros, each in two halves of 100 points: every limit is reached, and none passed."""
    half = [(23 * math.sin(math.pi * i / 99), 50 * math.cos(math.pi * i / 99)) for i in range(100)]
    return [
        [[round(70 * zero + side * x, 1), round(y, 1)] for x, y in half]
        for zero in range(100)
        for side in (-1, 1)
    ]


def photos(url, count):
    photo = support.encode(support.picture("52").resize((4000, 3000)), "JPEG")

    def send(_):
        with connect(url) as connection, contextlib.suppress(ConnectionError):
            return ask(connection, "picture", photo).get("text") == "52"
        return False

    started = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        answered = sum(pool.map(send, range(count)))
    return f"{answered} of {count} answered in {time.perf_counter() - started:.1f} s"


def photo_beside_stalled_uploads(url):
    address = urlsplit(url)
    head = "POST /gradio_api/mnist/picture HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n"
    with contextlib.ExitStack() as stack:
        for _ in range(STALLED):
            upload = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            upload.sendall(head.encode() + bytes(1000))
        time.sleep(0.5)
        return photos(url, 1)


@contextlib.contextmanager
def training(url, checkout):
    command, environment = [sys.executable, "-c", TRAINER, url], {**os.environ, "PYTHONPATH": "."}
    with subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.PIPE) as page:
        try:
            assert page.stdout.readline(), "the training did not start"
            yield
            assert page.poll() is None, "the training ended early"
        finally:
            page.terminate()


def a_class(home, checkout):
    with support.server(home, "--public", cwd=checkout, PYTHONPATH=str(checkout)) as server:
        url = server.url
        photos(url, 1)  # these load the model and the libraries
        drawing(url, BYSTANDERS, SECONDS // 3)
        yield f"{PHOTOS} photos at once", photos(url, PHOTOS)
        yield f"A photo beside {STALLED} stalled uploads", photo_beside_stalled_uploads(url)
        with flooding(url, HEAVY_VISITORS, worst_drawing()) as answers:
            others = drawing(url, BYSTANDERS, SECONDS // 2)
        yield (
            f"Others, while {HEAVY_VISITORS} send the worst drawing",
            f"{others}; {sum(answers)} of {len(answers)} worst ones read",
        )
        with training(url, checkout):
            with flooding(url, VISITORS // 5, support.strokes("7")) as answers:
                time.sleep(SECONDS / 6)
                rate = sum(answers) / (SECONDS / 6)
            yield "Saturates at", f"{rate:.0f} answers a second, {rate / PER_SECOND:.0f} visitors"
            yield f"{VISITORS} visitors draw while one trains", drawing(url, VISITORS, SECONDS)


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def long_use(home):
    script = "import torch, gradio, psutil; print(psutil.Process().memory_info().rss / 1e6)"
    bare = float(subprocess.check_output([sys.executable, "-c", script]))
    with support.server(home) as server:
        visitor, sizes = Visitor(server.url), []
        for number in range(1, 21):
            assert not visitor.train(model="QuickNet", train_size=5000)
            visitor.wait_for()
            for count in range(500):
                visitor.read(support.strokes("7"), f"QuickNet-{number}").raise_for_status()
                if number == 1 and count == 0:
                    sizes.append(megabytes(server))
        first, last = sizes[0], megabytes(server)
        whole = psutil.Process(server.pid)  # PSS counts the pages that they share only once
        total = sum(p.memory_full_info().pss for p in [whole, *whole.children(True)]) / 1e6
    yield (
        "Server memory above `import torch, gradio`",
        f"{first - bare:.0f} MB, and {total:.0f} MB in all with its child processes",
    )
    yield (
        "After 10,000 drawings and 20 runs",
        f"{last:.0f} MB against {first:.0f} MB, {last / first:.2f}×",
    )


def run(home):
    yield from a_class(home, support.ROOT)
    if baseline := os.environ.get("MNIST_APP_BASELINE"):
        for measure, result in a_class(home, os.path.realpath(baseline)):
            yield f"Baseline: {measure}", result
    yield from long_use(home)
