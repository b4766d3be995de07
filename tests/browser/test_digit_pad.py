"""`mnist_app.DigitPad`, in a learner's own Gradio app."""

import runpy

import gradio as gr
import pytest
from playwright.sync_api import expect

import mnist_app
from mnist_app.paths import PACKAGE
from tests.support import ROOT, draw, encode, picture, strokes


@pytest.fixture
def show(browser):
    apps = []
    with browser.new_context() as context:

        def show(app):
            apps.append(app)
            page = context.new_page()
            page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda r: r.abort())
            page.goto(app.launch(prevent_thread_lock=True, quiet=True)[1])
            expect(page.locator(".digit-pad").last).to_be_visible()
            return page

        yield show
    for app in apps:
        app.close(verbose=False)


@pytest.fixture(autouse=True)
def quiet_gradio(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_the_example_answers_and_its_clear_button_empties_the_pad(show, monkeypatch):
    made = []
    with monkeypatch.context() as patch:
        patch.setattr(gr.Interface, "launch", lambda app: made.append(app))
        runpy.run_path(str(ROOT / "examples/pad_app.py"))
    page = show(*made)
    draw(page, strokes("4"))
    expect(page.locator(".output-class")).to_have_text("4")
    page.get_by_role("button", name="Clear").last.click()
    expect(page.locator("#pad")).to_have_attribute("data-holds", "nothing")
    expect(page.locator(".output-class")).to_have_count(0)


@pytest.mark.slow
def test_two_pads_keep_to_themselves(show, digit_net):
    def read(*images):
        return " ".join("-" if x is None else str(digit_net(x).argmax().item()) for x in images)

    pads = [mnist_app.DigitPad(), mnist_app.DigitPad(strokes("5"), label="Second")]
    page = show(gr.Interface(read, pads, gr.Textbox(label="Read"), live=True))
    first, second = page.locator(".digit-pad").all()
    draw(page, strokes("2"), within=first)
    expect(page.get_by_label("Read")).to_have_value("2 5")
    second.get_by_text("Clear").click()
    expect(page.get_by_label("Read")).to_have_value("2 -")


def test_a_browser_cannot_name_a_file_and_no_stub_is_written(tmp_path):
    (tmp_path / "7.png").write_bytes(encode(picture("7")))
    for payload in (str(tmp_path / "7.png"), {"composite": str(tmp_path / "7.png")}):
        with pytest.raises(gr.Error, match="Strokes must be"):
            mnist_app.DigitPad().preprocess(payload)
    assert not list(PACKAGE.rglob("pad.pyi"))
