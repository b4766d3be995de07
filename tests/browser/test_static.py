import pytest
from playwright.sync_api import expect

from mnist_app.reading.answer import read_strokes
from mnist_app.runs.shelf import shipped
from mnist_app.sharing.exports import export
from tests.support import (
    RUNTIME,
    draw,
    file_server,
    serve_runtime_locally,
    strokes,
)


@pytest.fixture
def static_url(tmp_path):
    if not RUNTIME.exists():
        pytest.skip("onnxruntime-web is not installed; see docs/development.md")
    export(shipped()["DigitNet"], tmp_path, "static")
    with file_server(tmp_path) as url:
        yield url


def test_the_static_page_answers_as_the_app_does(visit, static_url, digit_net):
    page = visit(static_url, serve_runtime_locally)
    draw(page, strokes("4"))
    expect(page.locator("#answer")).to_have_text("4")
    page.click("#clear-button")
    expect(page.locator("#answer")).to_have_text("")
    draw(page, [[[90, 90]]])
    expect(page.locator("#answer")).to_have_text("Not sure this is a digit")

    script = "async (s) => readStrokes(await ort.InferenceSession.create('model.onnx'), s)"
    for drawing in (strokes("5"), [[[0, 0], [30, 90], [60, 10], [20, 40]]]):
        (theirs,) = page.evaluate(script, drawing)["digits"]
        (ours,) = read_strokes(drawing, digit_net).digits
        assert theirs["probabilities"] == pytest.approx(ours.probabilities, abs=1e-4)
        assert theirs["unsure"] == ours.unsure

    tampered = visit(
        static_url, lambda page: serve_runtime_locally(page, "ort-wasm-simd-threaded.mjs")
    )
    expect(tampered.locator(".remark")).to_contain_text("could not be loaded")
