"""The pad in JupyterLab, against the app's."""

import time
from statistics import median

from benchmarks.page import pen_up
from tests import jupyter, support

LAPS = 3
FIRST_CELL = """# The same model as the app's
import mnist_app
from safetensors.torch import load_file
from mnist_app.models import DigitNet
from mnist_app.paths import bundled
model = DigitNet()
model.load_state_dict(load_file(bundled("checkpoints") / "DigitNet/weights.safetensors"))"""


def in_the_app(browser, home):
    started = time.perf_counter()
    with support.server(home) as server, browser.new_page() as page:
        page.goto(server.url)
        return first_answer(page, started), pen_up(page)


def in_a_notebook(browser, home):
    """The clock starts at `draw(model)`, in a kernel that has made its model and nothing more."""
    with jupyter.jupyterlab(home) as url, browser.new_page() as page:
        page.set_viewport_size({"width": 1280, "height": 1600})
        jupyter.open_notebook(page, url)
        jupyter.run_cell(page, 0, FIRST_CELL)
        started = time.perf_counter()
        jupyter.run_cell(page, 2, turn=1)
        return first_answer(page, started), pen_up(page)


def first_answer(page, started):
    page.wait_for_selector(".bars li")
    page.click("#sample-button")
    page.wait_for_selector("#answer:not(:empty)")
    return time.perf_counter() - started


def run(home):
    with support.chromium() as browser:
        laps = [(*in_the_app(browser, home), *in_a_notebook(browser, home)) for _ in range(LAPS)]
    app_start, app_pen, start, pen = map(median, zip(*laps, strict=True))
    yield "draw(model) to a first answer, against the app's start", (
        f"{start:.2f} s against {app_start:.2f} s, {start / app_start:.2f}×"
    )  # fmt: skip
    yield "Pen-up to bars, against the app's", (
        f"{pen:.1f} ms against {app_pen:.1f} ms, {pen / app_pen:.2f}×"
    )  # fmt: skip
