"""The static page holds a second copy of the reading of strokes. These tests keep it honest."""

import random

import pytest
import torch
from playwright.sync_api import expect

from mnist_app.data.generated import scribbles, styles, templates
from mnist_app.data.generated.forms import FORMS
from mnist_app.ink.strokes import from_segments
from mnist_app.reading.answer import read_strokes
from mnist_app.runs.shelf import shipped
from mnist_app.sharing.exports import export
from tests.reading.writing import SIGNS, arc, write
from tests.support import RUNTIME, draw, file_server, serve_runtime_locally

pytestmark = pytest.mark.slow

READ_ALL = """async (drawings) => {
  const { read } = await import(mnistModules["static/static.js"]);
  const readings = [];
  for (const strokes of drawings) readings.push(await read(strokes));
  for (const digit of readings.flatMap((reading) => reading.digits)) delete digit.pixels;
  return readings;
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not RUNTIME.exists():
        pytest.skip("onnxruntime-web is not installed; see docs/development.md")
    folder = tmp_path_factory.mktemp("static")
    export(shipped()["DigitNet"], folder, "static")
    return folder


@pytest.fixture
def url(folder):
    with file_server(folder) as url:
        yield url


def generated_drawings(count):
    """Lines of digits in many hands, with marks, doodles, underlines and second lines."""
    torch.manual_seed(0)
    choose = random.Random(0)

    def shape(template):
        segments = styles.in_some_hand(templates.sample(template, 1))[0].numpy() * 100 + 50
        return from_segments(segments)

    for _ in range(count):
        drawing, left, top = [], 0, 0
        for _ in range(choose.randint(1, 6)):
            kind = choose.choices(["digit", "mark", "doodle", "break"], [12, 5, 1, 1])[0]
            if kind == "break":
                drawing.append([[0, top + 112], [left, top + 115]])
                left, top = 0, top + choose.uniform(120, 260)
                continue
            strokes = {
                "digit": lambda: shape(choose.choice(list(FORMS[choose.randrange(10)].values()))),
                "mark": lambda: SIGNS[choose.choice(".,-/:+×=%")],
                "doodle": lambda: shape(choose.choice(scribbles.PARTS)),
            }[kind]()
            xs = [x for stroke in strokes for x, _ in stroke]
            size, y = choose.uniform(0.7, 1.2), top + choose.gauss(0, 6)
            moved = [[[left + (a - min(xs)) * size, y + b * size] for a, b in s] for s in strokes]
            if drawing and choose.random() < 0.1:  # the pen is not lifted
                moved[0] = drawing.pop() + moved[0]
            drawing += moved
            left += (max(xs) - min(xs)) * size + choose.choice([-5, 10, 20, 30, 120])
        yield drawing


def test_the_page_reads_as_the_app_does(visit, url, digit_net):
    arcs = [arc(0, turn, y=y) for y in (0, 52) for turn in (180, -180)]
    tangles = torch.rand(150, 40, 2) * 99
    tangles[..., 0] += torch.arange(150)[:, None]
    crowd = tangles.tolist()
    drawings = [[], arcs, write("-1,000.5 21/7 -4"), crowd, *generated_drawings(250)]
    readings = visit(url, serve_runtime_locally).evaluate(READ_ALL, drawings)

    for drawing, theirs in zip(drawings, readings, strict=True):
        ours = read_strokes(drawing, digit_net).as_json()
        for field in ("text", "unsure", "lines"):
            assert theirs[field] == ours[field], drawing
        assert len(theirs["unread"]) == len(ours["unread"])
        for their, our in zip(theirs["digits"], ours["digits"], strict=True):
            assert their.pop("box") == pytest.approx(our.pop("box"), abs=0.06)
            assert their.pop("probabilities") == pytest.approx(our.pop("probabilities"), abs=2e-3)
            assert their == our
    assert set("0123456789.,-/: ") == {c for each in readings for c in each["text"] or ""}


def test_a_visitor_draws_a_number(visit, url):
    page = visit(url, serve_runtime_locally)
    draw(page, write("-2.7"))
    expect(page.locator("#answer")).to_have_text("-2.7")
    page.click("#clear-button")
    expect(page.locator("#answer")).to_have_text("")


def test_the_page_has_no_script_file_for_a_server_to_send_as_plain_text(folder):
    assert (folder / "index.html").exists() and not list(folder.glob("*.js"))


def test_a_changed_runtime_is_refused(visit, url):
    page = visit(url, lambda page: serve_runtime_locally(page, "ort-wasm-simd-threaded.mjs"))
    expect(page.locator(".remark")).to_contain_text("could not be loaded")


def test_opened_as_a_file_it_says_that_it_must_be_served(browser, folder):
    with browser.new_context() as context:
        page = context.new_page()
        serve_runtime_locally(page)
        page.goto((folder / "index.html").as_uri())
        expect(page.get_by_role("alert")).to_contain_text("must be served")
        expect(page.locator("#pad")).to_have_count(0)
