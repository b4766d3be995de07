"""What a person waits for, measured in Chromium."""

import json
import subprocess
import sys
import time
from itertools import permutations
from pathlib import Path
from statistics import median

import httpx

from benchmarks.queueing import follow
from benchmarks.training import ours
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.sharing.exports import export
from mnist_app.ui import routes
from tests import support
from tests.client import Visitor

# Resolves with the milliseconds from an event to the first frame after `target` has changed.
STOPWATCH = """([event, target, ready]) => { window.lap = new Promise((resolve) => {
    addEventListener(event, () => {
        const started = performance.now();
        const observer = new MutationObserver(() => {
            if (ready && !document.querySelector(ready)) return;
            observer.disconnect();
            requestAnimationFrame(() => resolve(performance.now() - started));
        });
        observer.observe(document.querySelector(target),
            {subtree: true, childList: true, attributes: !!ready});
    }, {once: true, capture: true});
}); }"""

IDLE_SERVER = """
import json, sys
from mnist_app.cli import grammar
from mnist_app.ui.draw.answers import Answers
answer = json.loads(sys.argv.pop(1))
async def strokes(*_):
    return answer
Answers.strokes = strokes
grammar.main()
"""


def timed(page, action, event, target, ready=None):
    page.evaluate(STOPWATCH, [event, target, ready])
    action()
    return page.evaluate("lap")


def pen_up(page, target=".bars"):
    laps = []
    for lap in range(30):
        page.click("#clear-button")
        support.draw(page, support.strokes("2"), lift=False)
        page.wait_for_timeout(250 + lap % 17)  # past the mid-stroke answer, anywhere in a frame
        laps.append(timed(page, page.mouse.up, "pointerup", target))
    return median(laps)


def visit(browser, url):
    page = browser.new_page()
    support.serve_runtime_locally(page)
    page.goto(url)
    page.wait_for_selector(".bars li")
    page.wait_for_timeout(6000)  # the worker warms up
    return page


def start_up(home):
    bare, app = [], []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import torch, gradio"], check=True)
        bare.append(time.perf_counter() - started)
        started = time.perf_counter()
        with support.server(home) as server:
            httpx.get(server.url).raise_for_status()
            address = f"{server.url}{routes.PREFIX}/strokes"
            httpx.post(address, json=support.strokes("7")).raise_for_status()
            app.append(time.perf_counter() - started)
    bare, app = median(bare), median(app)
    return f"{app:.2f} s against {bare:.2f} s, {app / bare:.2f}×"


def latest_seconds():
    return max(Shelf().read_all()[0].values(), key=lambda run: run.created).train_seconds


def live_training(page, visitor):
    """The page is fed either way, but only Chromium spends the trainer's cores on drawing it."""
    first_points = []

    def in_chromium():
        # Until the new run has a point, the plot is empty or has the last run's.
        plotted = """body:has(#status[title^="Preparing"], #status[title^="Training"])
            #loss-plot g path[d^="M"]"""
        first_points.append(
            timed(page, lambda: page.click("#train-button"), "click", "body", plotted)
        )
        page.wait_for_function("document.querySelector('#status[title*=trained]')", polling=500)

    ways = {
        "plain": lambda: ours("QuickNet"),
        "fed": lambda: follow(visitor),
        "drawn on the same machine": in_chromium,
    }
    seconds = {name: [] for name in ways}
    for order in 2 * list(permutations(ways)):  # so that no way gains from its place
        for name in order:
            ways[name]()
            seconds[name].append(latest_seconds())
            page.wait_for_timeout(1500)
    yield "Click on Train to the first point", f"{median(first_points):.0f} ms"
    plain = median(seconds.pop("plain"))
    for name, laps in seconds.items():
        result = f"{median(laps):.2f} s against {plain:.2f} s, {median(laps) / plain:.2f}×"
        yield f"Training with the page {name}", result


def stop(page):
    laps = []
    for lap in range(5):
        page.click("#train-button")
        page.wait_for_timeout(2000 + 700 * lap)
        scored = "#test-accuracy b"
        laps.append(timed(page, lambda: page.click("#stop-button"), "click", "body", scored))
    return median(laps)


def switch(page):
    laps = []
    for name, argument in 3 * [("NeuralNetwork", "784"), ("QuickNet", "128")]:
        page.locator("#controls").get_by_label("Model", exact=True).click()
        ready = f'#arguments [placeholder="{argument}"]'
        option = page.get_by_role("option", name=name, exact=True)
        laps.append(timed(page, option.click, "mousedown", "#bench", ready))
        page.wait_for_timeout(1500)
    return median(laps[1:])


def plots(page):
    """Once, as the server keeps them."""
    all_five = "#plots svg[aria-label=Legend] > :nth-child(5)"
    return timed(page, page.get_by_text("Break it").click, "click", "#plots", all_five)


def run(home):
    yield "Start to a page that answers", start_up(home)
    with support.server(home) as server:
        answer = Visitor(server.url).read(support.strokes("2")).json()
    with support.chromium() as browser:
        with support.server(home, command=["-c", IDLE_SERVER, json.dumps(answer)]) as server:
            page = visit(browser, server.url)
            nothing = pen_up(page)
            page.close()
        with support.server(home) as server:
            page = visit(browser, server.url)
            idle = pen_up(page)
            yield "Pen-up to bars", f"{idle:.1f} ms against {nothing:.1f} ms, {idle / nothing:.2f}×"

            support.open_tab(page, "Train")
            page.get_by_text("The check-up passed").wait_for()
            yield "Choosing a model, to its arguments", f"{switch(page):.0f} ms"
            yield from live_training(page, Visitor(server.url))

            page.get_by_label("Epochs").fill("100")
            yield "Click on Stop to the scored, saved run", f"{stop(page):.0f} ms"

            page.click("#train-button")
            support.open_tab(page, "Draw")
            busy = pen_up(page)
            yield "Pen-up to bars during training", f"{busy:.1f} ms, {busy / nothing:.2f}×"
            support.open_tab(page, "Train")
            page.click("#stop-button")
            page.wait_for_selector("#test-accuracy b")

            support.open_tab(page, "Draw")
            page.get_by_text("Look inside").click()
            page.wait_for_selector("#map svg")
            yield "Pen-up to Look inside", f"{pen_up(page, '#inside-panel'):.0f} ms"
            yield "Break it, to the plots of five runs", f"{plots(page):.0f} ms"
            page.close()

        export(shipped()["DigitNet"], Path(home) / "static", "static")
        with support.file_server(Path(home) / "static") as url:
            yield "Pen-up to bars on the static page", f"{pen_up(visit(browser, url)):.1f} ms"
