"""A refusal is seen, beside what was pressed."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from mnist_app.runs.shelf import shipped
from tests.browser.test_train import MY_MODULE, field, show, workbench, write
from tests.browser.train.using import PHONE
from tests.client import Visitor
from tests.support import open_tab, server, wait_for_news

pytestmark = pytest.mark.slow


# Every handler of this server refuses while the file "refuse" is in its home.
REFUSING = """
from mnist_app import paths
from mnist_app.cli import grammar
from mnist_app.errors import UserError
from mnist_app.ui.events import Page

with_caller = Page._with_caller

def refusing(page, handler):
    handle = with_caller(page, handler)
    def refuse(*_):
        raise UserError(f"<b>{handler.__name__}</b> says no.")
    async def either(*inputs):
        is_refusing = (paths.home() / "refuse").exists()
        return await (with_caller(page, refuse) if is_refusing else handle)(*inputs)
    either.__name__ = handler.__name__
    return either

Page._with_caller = refusing
grammar.main()
"""
# Sends each handler's request as Gradio does, and gives what is then on the screen.
CALL_EACH = """async () => {
    const seen = [];
    for (const { id, inputs, backend_fn, queue, api_name } of gradio_config.dependencies) {
        if (!backend_fn || queue || api_name === "_clicked_run") continue;
        const body = JSON.stringify({ fn_index: id, data: inputs.map(() => null) });
        const headers = { "Content-Type": "application/json" };
        await fetch("/gradio_api/run/predict", { method: "POST", headers, body });
        const { left, top, right, bottom } = refusal.getBoundingClientRect();
        const isInView = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
        seen.push([api_name, refusal.textContent, isInView]);
    }
    return seen;
}"""


def is_beside(page, control, words):
    refusal = page.locator("#refusal")
    expect(refusal).to_contain_text(words)
    expect(refusal).to_be_in_viewport(ratio=1)
    one, other = refusal.bounding_box(), control.bounding_box()
    gap = max(one["y"] - other["y"] - other["height"], other["y"] - one["y"] - one["height"])
    return 0 <= gap < 60


def test_every_handler_can_refuse_in_view(visit, tmp_path):
    shutil.copytree(shipped()["MyModule"], tmp_path / "runs/mine")
    with server(tmp_path, command=["-c", REFUSING, "serve"]) as app:
        page = workbench(visit, app)
        show(page, "mine")
        page.get_by_text("Share on Hugging Face").click()
        page.on("dialog", lambda dialog: dialog.accept())
        expect(page.locator("#data-preview img")).to_be_visible()
        (tmp_path / "refuse").touch()
        for size in ({"width": 1366, "height": 768}, PHONE):
            page.set_viewport_size(size)
            for label, handler in {
                "Train": "start",
                "Stop": "stop",
                "Use these settings": "use_settings",
                "Download the report": "report",
                "Export": "export",
                "Delete": "delete",
                "Share…": "prepare_share",
            }.items():
                control = page.get_by_role("button", name=label, exact=True)
                control.click()
                assert is_beside(page, control, f"<b>{handler}</b> says no."), label
                expect(control).to_be_enabled()  # and no longer "Exporting…"
            seen = page.evaluate(CALL_EACH)
            assert len(seen) > 25
            for name, words, is_in_view in seen:
                assert re.sub(r"_\d+$", "", name) in words and is_in_view, name


def test_on_a_phone_a_refusal_is_beside_its_control_and_goes_with_its_cause(visit, app):
    page = workbench(visit, app, viewport=PHONE)
    button, refusal = page.locator("#train-button"), page.locator("#refusal")
    field(page, "Epochs").fill("-1")
    button.dblclick()
    assert is_beside(page, button, "Epochs must be at least 1")
    field(page, "Epochs").fill("1")
    expect(refusal).to_have_count(0)

    write(page, MY_MODULE.replace("(nn.Module):", "(nn.Module)"))
    button.click()  # before the page has heard that the file changed
    expect(refusal).to_contain_text("Python cannot read")
    wait_for_news(page)
    assert is_beside(page, button, "Python cannot read")

    write(page, MY_MODULE.replace("Linear(hidden_size,", "Linear(64,"))
    button.click()
    expect(refusal).to_contain_text("expects 64")
    assert is_beside(page, button, "This layer expects 64 inputs")
    open_tab(page, "Draw")
    expect(refusal).to_have_count(0)


def test_already_training_goes_when_the_training_does(page, app):
    field(page, "Epochs").fill("400")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("Training")
    field(page, "Epochs").fill("1")
    page.click("#train-button")
    expect(page.locator("#refusal")).to_contain_text("already training")
    Visitor(app.url).press("stop")
    expect(page.locator("#refusal")).to_have_count(0)
