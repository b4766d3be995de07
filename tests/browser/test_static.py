"""The static page, used as a visitor would. It must read strokes and score runs as the app does."""

import json
import mimetypes
import random
import shlex
from pathlib import Path

import pytest
import torch
from playwright.sync_api import expect

from mnist_app.data.generated import scribbles, styles, templates
from mnist_app.data.generated.forms import FORMS
from mnist_app.ink.strokes import from_segments
from mnist_app.reading.answer import read_strokes
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import package
from mnist_app.sharing.exports import export
from tests.reading.writing import SIGNS, arc, write
from tests.sharing import mock_hub, runs
from tests.support import draw, file_server, open_tab, serve_runtime_locally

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


def test_a_changed_runtime_is_refused(visit, url):
    page = visit(url, lambda page: serve_runtime_locally(page, "ort-wasm-simd-threaded.mjs"))
    expect(page.locator(".remark")).to_contain_text("threaded.mjs could not be loaded")


def test_opened_as_a_file_it_says_that_it_must_be_served(browser, folder):
    with browser.new_context() as context:
        page = context.new_page()
        serve_runtime_locally(page)
        page.goto((folder / "index.html").as_uri())
        expect(page.get_by_role("alert")).to_contain_text("must be served")
        expect(page.locator("#pad")).to_have_count(0)


def train(page, model="MyModule", **settings):
    open_tab(page, "Train")
    page.select_option("#model", label=f"{model} (built in)")
    for name, text in {"epochs": "1", "train_size": "2000", **settings}.items():
        page.fill(f"#{name}", text)
    page.click("#train-button")


def accuracy(page, name):
    expect(page.locator("#status")).to_contain_text(f"{name} trained for", timeout=120_000)
    return float(page.locator("#test-accuracy b").inner_text().rstrip("%")) / 100


def test_a_visitor_trains_reloads_draws_and_imports(visit, url, cli, tmp_path, monkeypatch):
    for suffix in (".js", ".mjs"):  # as Python's server can on Windows
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    page, fetched = visit(url, serve_runtime_locally), []
    page.context.on("request", lambda request: fetched.append(request.url))
    open_tab(page, "Train")
    expect(page.locator("#module-source")).to_contain_text("class DigitNet")
    expect(page.locator("#notes")).to_contain_text("styles and augmentation")
    expect(page.locator("#network")).to_contain_text("551,082 parameters")
    train(page, "QuickNet", train_size="6000")
    score = accuracy(page, "QuickNet-1")
    assert score > 0.93
    expect(page.locator("#report h3")).to_have_count(3)
    expect(page.locator("#framed")).to_be_hidden()
    expect(page.locator("#draw-run option:checked")).to_have_text("QuickNet-1")

    page.reload()
    page.select_option("#draw-run", label="QuickNet-1")
    draw(page, write("20"))
    expect(page.locator("#answer")).to_have_text("20")
    open_tab(page, "Train")
    for link in ("#weights-link", "#source-link"):
        with page.expect_download() as download:
            page.click(link)
        download.value.save_as(tmp_path / download.value.suggested_filename)
    monkeypatch.chdir(tmp_path)
    imported = cli(*shlex.split(page.inner_text("#import-command"))[1:])
    assert imported.json[0]["test_accuracy"] == pytest.approx(score, abs=1.5e-4)

    train(page, "QuickNet", train_size="6000")
    assert accuracy(page, "QuickNet-2") == score  # the same seed
    assert len([address for address in fetched if "/mnist/" in address]) == 2 + 1 + 2
    expect(page.locator("#train-button")).to_be_enabled()
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#delete-button")
    expect(page.locator("#draw-run option:checked")).to_have_text("DigitNet")
    page.reload()
    expect(page.locator("#run option")).to_have_text(["QuickNet-1"])
    assert page.workers == []  # and so their memory is free


def test_in_a_narrow_frame_stop_keeps_the_model(visit, url):
    page = visit(url, serve_runtime_locally, viewport={"width": 390, "height": 800})
    html = f'<iframe src="{url}" style="width: 374px; height: 780px; border: 0">'
    page.route("**/host", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.goto(f"{url}/host")
    frame = page.locator("iframe").element_handle().content_frame()
    train(frame, epochs="1000", train_size="")
    frame.press("#seed", "Enter")  # starts no second one
    expect(frame.locator("#status")).to_contain_text("Training")
    frame.click("#stop-button")
    accuracy(frame, "MyModule-1")
    expect(frame.locator("#recipe")).to_contain_text("stopped early")
    expect(frame.locator("#run option")).to_have_count(1)
    expect(frame.locator("#framed")).to_contain_text("Safari forgets")
    with page.expect_popup() as own_tab:
        frame.click("#own-tab")
    assert own_tab.value.url == f"{url}/"
    assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_bad_settings_a_lost_file_and_a_diverging_loss_are_explained(visit, url):
    page = visit(url, serve_runtime_locally)
    for name, text, message in [
        ("epochs", "1.5", "Epochs must be a whole number."),
        ("epochs", "0", "Epochs must be at least 1."),
        ("lr", "fast", "Learning rate must be a number."),
        ("train_size", "60000", "Training images must be at most 55,000."),
    ]:
        train(page, **{"lr": "", name: text})
        expect(page.locator("#refusal")).to_have_text(message)

    for file in ("test-05000", "sgd.onnx"):
        page.context.route(f"**/{file}*", lambda route: route.fulfill(body="<html>"), times=1)
        train(page)
        expect(page.locator("#refusal")).to_contain_text(file)
    train(page, lr="1000")
    expect(page.locator("#status")).to_contain_text("diverged")
    expect(page.locator("#refusal")).to_be_hidden()


@pytest.mark.parametrize(
    ("method", "error", "message"),
    [
        ("IDBFactory.prototype.open", "SecurityError", "does not let the page keep runs"),
        ("IDBObjectStore.prototype.put", "QuotaExceededError", "storage is full"),
    ],
)
def test_without_storage_a_run_lasts_for_the_visit(visit, url, method, error, message):
    def prepare(page):
        serve_runtime_locally(page)
        page.add_init_script(f"{method} = () => {{ throw new DOMException('', '{error}'); }}")

    page = visit(url, prepare)
    train(page, lr="0.1")
    assert accuracy(page, "MyModule-1") > 0.5
    expect(page.locator("#storage")).to_contain_text(message)
    expect(page.locator("#draw-run option:checked")).to_have_text("MyModule-1")


def test_a_run_in_a_newer_format_is_left_alone(visit, url):
    page = visit(url, serve_runtime_locally)
    page.evaluate("""async () => {
      const { FORMAT, keep } = await import(mnistModules["static/runs.js"]);
      await keep({ id: "a", format: FORMAT + 1 });
    }""")
    page.reload()
    expect(page.locator("#storage")).to_contain_text("newer version")
    expect(page.locator("#run option")).to_have_count(0)


KEEP_AS_IN_FORMAT_1 = """async ({ record, weights, reader }) => {
  const opening = indexedDB.open("mnist-app /");
  await new Promise((opened) => (opening.onsuccess = opened));
  const transaction = opening.result.transaction("runs", "readwrite");
  const blob = (bytes) => new Blob([Uint8Array.from(bytes)]);
  const run = { ...record, weights: blob(weights), reader: blob(reader) };
  transaction.objectStore("runs").put(run);
  // Its twin from a second tab, of a module that the page no longer has.
  const download = { ...run.download, url: "data:,class Gone" };
  transaction.objectStore("runs").put({ ...run, id: `${run.id}1`, download });
  await new Promise((kept) => (transaction.oncomplete = kept));
}"""


def test_runs_that_the_last_release_kept_open_whole(visit, url):
    kept = Path(__file__).with_name("kept-format-1")  # as its page stored it, with two Blobs
    weights, reader = (
        (kept / name).read_bytes() for name in ("weights.safetensors", "reader.onnx")
    )
    record = json.loads((kept / "run.json").read_bytes())
    page = visit(url, serve_runtime_locally)
    expect(page.locator("#train-button")).to_be_enabled()
    page.evaluate(
        KEEP_AS_IN_FORMAT_1, {"record": record, "weights": [*weights], "reader": [*reader]}
    )
    page.reload()
    page.select_option("#draw-run", label="MyModule-1")
    draw(page, write("20"))
    expect(page.locator("#answer")).to_have_text("20")

    open_tab(page, "Train")
    expect(page.locator("#run option")).to_have_text(["MyModule-2", "MyModule-1"])
    expect(page.locator("#module-source")).to_have_text("class Gone")
    expect(page.locator("#network")).to_be_hidden()
    page.select_option("#run", label="MyModule-1")
    assert accuracy(page, "MyModule-1") == pytest.approx(record["scores"]["accuracy"])
    expect(page.locator("#network")).to_contain_text("MyModule has 15,910 parameters")
    with page.expect_download() as download:
        page.click("#weights-link")
    assert download.value.path().read_bytes() == weights


def test_runs_are_compared_and_each_shows_its_own_module(visit, url):
    page = visit(url, serve_runtime_locally)
    for model in ("MyModule", "NeuralNetwork"):
        train(page, model)
        accuracy(page, f"{model}-1")
    legend = page.locator("#watch .legend text")
    expect(legend).to_have_text(["MyModule-1", "NeuralNetwork-1"])
    page.select_option("#run", label="MyModule-1")
    expect(page.locator("#module-source")).to_contain_text("class MyModule")
    expect(page.locator("#network")).to_contain_text("MyModule has")
    page.get_by_label("NeuralNetwork-1:").uncheck()
    expect(legend).to_have_text(["training", "validation"])

    page.select_option("#model", label="DigitNet")
    expect(page.locator("#module-source")).to_contain_text("class DigitNet")
    expect(page.locator("#test-accuracy")).to_be_hidden()  # no score beside another's diagram


def test_two_tabs_give_their_runs_two_names(visit, url):
    first, held = visit(url, serve_runtime_locally), []
    second = first.context.new_page()
    serve_runtime_locally(second)
    second.goto(url)
    first.context.route("**/sgd.onnx", lambda route: held.append(route), times=1)
    with first.context.expect_event("request", lambda request: "sgd.onnx" in request.url):
        train(first)
    train(second)
    accuracy(second, "MyModule-1")
    held[0].continue_()
    accuracy(first, "MyModule-2")
    expect(second.locator("#run option")).to_have_text(["MyModule-2", "MyModule-1"])
    second.on("dialog", lambda dialog: dialog.accept())
    second.click("#delete-button")
    expect(first.locator("#run option")).to_have_text(["MyModule-2"])

    # The store decides, even before the news from the other tab has arrived.
    names = first.evaluate("""async () => {
      const { keep, runs } = await import(mnistModules["static/runs.js"]);
      const run = { ...runs.pop(), id: "z" };
      await keep(run);
      return [run.name, run.weights.constructor.name, run.reader.constructor.name];
    }""")
    assert names == ["MyModule-1", "Uint8Array", "Uint8Array"]


def test_a_private_space_gets_its_signature_and_offers_downloads(visit, folder):
    with mock_hub.running() as hub:
        files = (path for path in folder.rglob("*") if path.is_file())
        hub.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
        hub.private, fetched = True, []

        def prepare(page):
            serve_runtime_locally(page)
            page.context.on("request", lambda request: fetched.append(request.url))

        page = visit(hub.page(), prepare, query=f"?__sign={mock_hub.SIGN}")
        draw(page, write("7"))
        expect(page.locator("#answer")).to_have_text("7")
        own = [address.removeprefix(hub.page()) for address in fetched if hub.page() in address]
        assert own == ["?__sign=a.b-c", "model.onnx?__sign=a.b-c"]  # nothing else until asked
        train(page)
        accuracy(page, "MyModule-1")
        expect(page.locator("#edit")).to_contain_text("cannot be edited here")
        expect(page.locator("#colab-link")).to_have_count(0)
        for link, name in (("#notebook-link", "notebook.ipynb"), ("#package-link", package.WHEEL)):
            with page.expect_download() as download:
                page.click(link)
            assert download.value.path().read_bytes() == hub.files[name]
    assert hub.refused == []
    assert not any("__sign" in address for address in fetched if hub.url not in address)


def test_a_module_that_cannot_train_still_reads_and_says_why(visit, folder, tmp_path):
    export(
        runs.two_files(tmp_path, "x = x + torch.linalg.det(x[:, :4].view(-1, 2, 2))[:, None]"),
        tmp_path / "page",
        "static",
    )
    assert "cannot train this module" in (tmp_path / "page/README.md").read_text("utf-8")
    with file_server(tmp_path / "page") as url:
        page = visit(url, serve_runtime_locally)
        page.click("#sample-button")
        expect(page.locator("#answer")).not_to_be_empty()
        open_tab(page, "Train")
        expect(page.locator("#problems")).to_contain_text("x = x + torch.linalg.det(")
        expect(page.locator("#train-button")).to_be_disabled()
        page.select_option("#model", index=1)
        expect(page.locator("#train-button")).to_be_enabled()
