"""The curves, the diagram and the report, each in a Gradio app of its own."""

import csv
import json
import re

import gradio as gr
import pytest
from PIL import Image
from playwright.sync_api import expect
from torch import nn

from mnist_app.checkup.diagram import diagram
from mnist_app.paths import PACKAGE
from mnist_app.runs import store
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.shelf import shipped
from mnist_app.training import figures
from mnist_app.ui.components.curves import Curves
from mnist_app.ui.components.network import Network
from mnist_app.ui.components.report import Report
from tests.support import free_port

pytestmark = pytest.mark.slow

ODD = '=<b id="injected">"${x}",{{y}}</b>'


@pytest.fixture
def app(browser):
    """Show a component on a dark phone. Its button sends it `update`."""
    apps, errors = [], []
    page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
    page.on("pageerror", lambda error: errors.append(error))

    def show(make, update):
        with gr.Blocks(analytics_enabled=False) as blocks:
            gr.Button("Update").click(lambda: update, outputs=make(elem_id="figure"), queue=False)
        apps.append(blocks)
        theme = gr.themes.Base(font=["system-ui"], font_mono=["monospace"])
        where = {"server_name": "127.0.0.1", "server_port": free_port(), "share": False}
        page.goto(blocks.launch(**where, theme=theme, prevent_thread_lock=True, quiet=True)[1])
        return page

    yield show
    assert not errors and not page.locator("#injected").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.close()
    apps[0].close(verbose=False)


def download(page, what):
    with page.expect_download() as saved:
        page.get_by_role("button", name=f"Save the {what}").click()
    if what.endswith("CSV"):
        return list(csv.reader(saved.value.path().read_text("utf-8").splitlines()))
    return Image.open(saved.value.path()).convert("RGB")


def size_of_line(page, number):
    """Found and measured at once. A locator does it in two steps, and a redraw can come between."""
    line = f"document.querySelectorAll('#loss-plot polyline')[{number}]"
    return page.evaluate(f"{line}.getBoundingClientRect().toJSON()")


def test_subclassing_writes_no_stub():
    assert not list(PACKAGE.rglob("*.pyi"))


def test_curves(app):
    curves = json.loads(store.read(shipped()["MyModule"]).curves.model_dump_json())
    image = figures.report(shipped()["MyModule"])["filters"][0]
    digits = [{"image": image, "label": "3", "guess": guess} for guess in "38"]
    one = {"status": ODD, "fraction": 0.5, "epochs": 10, "runs": {ODD: curves}}
    one["peek"] = {"digits": digits, "layer": ODD, "filters": [image]}
    page = app(lambda **options: Curves("(show) => { window.feed = show; }", **options), one)
    expect(page.get_by_role("button", name="as PNG")).to_be_disabled()
    height = page.locator("#figure").bounding_box()["height"]

    page.get_by_role("button", name="Update").click()
    expect(page.locator("#status")).to_have_text(ODD)
    expect(page.locator("#loss-plot polyline")).to_have_count(2)
    expect(page.locator(".guesses text")).to_have_text(["Its guesses", "3", "✗8"])
    rows = download(page, "curves as CSV")
    assert rows[-1][:2] == [f"'{ODD}", "validation"]
    assert [[*map(float, row[2:])] for row in rows[1:]] == curves["training"] + curves["validation"]
    picture = download(page, "curves as PNG")
    colours = {colour for _, colour in picture.getcolors(2**20)}
    assert picture.getpixel((0, 0)) == (255, 255, 255) and (0x63, 0x66, 0xF1) in colours

    # A saved run has no peek, so it shows no empty places for one.
    expect(page.locator(".guesses")).to_be_visible()
    page.evaluate("(value) => feed(value)", {**one, "peek": None})
    expect(page.locator(".guesses:visible, .weights:visible")).to_have_count(0)

    # The loss is on a log axis: 0.1 is as far from 1 as from 0.01.
    even = {"training": [], "validation": [[0, 1, 0.1], [1, 0.1, 0.5], [2, 0.01, 0.9]]}
    six = {**one, "status": "long " * 99, "runs": {f"{ODD} {n}": even for n in range(6)}}
    page.evaluate("(value) => feed(value)", six)
    expect(page.locator("#accuracy-plot polyline")).to_have_count(12)
    points = page.locator("#loss-plot polyline").last.get_attribute("points").split()
    top, middle, bottom = (float(point.split(",")[1]) for point in points)
    assert top < middle == pytest.approx((top + bottom) / 2)
    markers = page.locator(".legend path").evaluate_all("(all) => all.map((p) => p.outerHTML)")
    assert len({re.search(' d="(.*?)"', marker)[1] for marker in markers}) == 6
    assert height < 400

    # A class: each is named and looks different, and the longest squashes no other.
    def lasting(epochs):
        points = [[epochs * n / 8, 1 / n, 0.9] for n in range(1, 9)]
        return {"training": points, "validation": points}

    runs = {f"run {n}": lasting(n or 900) for n in range(33)}
    page.evaluate("(value) => feed(value)", {**one, "runs": runs})
    expect(page.locator(".legend text")).to_have_text(list(runs))
    expect(page.locator(".legend text").last).to_be_in_viewport(ratio=1)
    looks = "(all) => all.map((p) => p.getAttribute('fill') + p.getAttribute('d'))"
    assert len(set(page.locator(".legend path").evaluate_all(looks))) == 33
    assert size_of_line(page, 3)["width"] > 20

    # A test curve is a line of its own, and a training loss near 0 flattens neither.
    run = {"training": [[0, 2, 0], [9, 1e-6, 1]], "validation": [[1, 1, 0.7], [9, 2, 0.7]]}
    run["test"] = [[1, 0.9, 0.7], [9, 1, 0.7]]
    page.evaluate("(value) => feed(value)", {**one, "runs": {"watched": run}})
    expect(page.locator(".legend text")).to_have_text(["training", "validation", "test"])
    assert size_of_line(page, 1)["height"] > 50
    assert download(page, "curves as CSV")[-1][:2] == ["watched", "test"]


def test_network(app):
    layers = nn.Sequential(nn.Linear(784, 20), *(nn.ReLU() for _ in range(30)))
    layers.add_module(ODD, nn.Linear(30, 10))
    page = app(Network, gr.update(value=diagram(layers, Wiring((784,)), 10), visible=True))
    expect(page.locator("#figure")).to_contain_text("The layers appear here")
    height = page.locator("#figure").bounding_box()["height"]
    page.get_by_role("button", name="Update").click()
    expect(page.locator("#figure li").nth(1)).to_have_text("0Linear(N, 20)15,700 parameters")
    expect(page.locator(".broken")).to_contain_text(ODD)
    expect(page.locator(".broken small")).to_have_text("✗ It breaks here: (N, 20) arrives.")
    expect(page.locator(".broken")).to_be_in_viewport(ratio=0.9)
    assert page.locator("#figure").bounding_box()["height"] == height


def test_report(app):
    report = figures.report(shipped()["QuickNet"])
    report["name"] = report["classes"][9] = ODD
    page = app(Report, report)
    expect(page.locator("#figure")).to_contain_text("Open one finished run")
    page.get_by_role("button", name="Update").click()
    expect(page.locator("#figure h3").first).to_have_text(f"Confusion matrix of {ODD}")
    expect(page.locator("#figure image")).to_have_count(20 + 16)
    rows = download(page, "confusion matrix as CSV")
    assert rows[0][-1] == rows[-1][0] == f"'{ODD}"
    assert [[*map(int, row[1:])] for row in rows[1:]] == report["confusion"]
    assert download(page, "confusion matrix as PNG").getpixel((0, 0)) == (255, 255, 255)
    for what in ("most confident mistakes", "first-layer filters"):
        shades = download(page, f"{what} as PNG").convert("L").histogram()
        assert sum(shades[:10]) > 10_000  # the images are in it
    expect(page.locator("#figure image")).to_have_count(20 + 16)
