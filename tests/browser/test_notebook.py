"""`mnist_app.draw(model)` in real JupyterLab and from a script, and `launch()` in a cell."""

import os
import signal
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from tests import jupyter
from tests.support import ROOT, draw, free_port, server, strokes

pytestmark = pytest.mark.slow

PIXELS = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 28, 28).data]"
OTHER_CLASSES = "mnist_app.draw(nn.Linear(784, 2), (0, 1), classes=['<b>', '$x$'])"
SCRIPT = """
import torch, mnist_app
from mnist_app.runs import shelf, store

model = store.load(shelf.shipped()["MyModule"]).classifier.module.train()
torch.set_num_threads(2)
mnist_app.draw(model)
print("then", model.training, torch.get_num_threads())
"""


def test_the_example_notebook_in_jupyterlab(browser, tmp_path):
    with jupyter.jupyterlab(tmp_path) as url, browser.new_context() as context:
        page = context.new_page()
        page.set_viewport_size({"width": 1280, "height": 2600})
        jupyter.open_notebook(page, url)
        checked = jupyter.run_cell(page, 0)
        expect(checked.locator(".jp-OutputArea")).to_contain_text("No problems found.")

        pad = jupyter.run_cell(page, 2, turn=1)
        expect(pad.locator(".caution")).to_contain_text("untrained")
        draw(page, strokes("2"))
        expect(pad.locator("#answer")).not_to_be_empty()
        expect(pad.locator(".bars li")).to_have_count(10)
        pad.get_by_role("button", name="Clear").click()

        expect(jupyter.run_cell(page, 1, turn=2)).to_contain_text("last loss: 0.")
        draw(page, strokes("20"))
        expect(pad.locator("#answer")).to_have_text("20")
        expect(pad.locator(".caution")).to_be_hidden()
        expect(pad.locator(".scaling")).to_contain_text("Pixels are scaled to")
        assert max(pad.locator(".seen").evaluate(PIXELS)[::4]) > 200  # its red channel

        diagram, _, _ = jupyter.save(page, tmp_path, "The model reads 20")
        assert jupyter.pictures(diagram) == ["CNN has 13,066 parameters"]
        expect(pad.locator("#answer")).to_have_text("20")  # the pad has not been made anew

        jupyter.run_cell(page, 2, OTHER_CLASSES, turn=3)
        draw(page, strokes("7"))
        expect(pad.locator(".bars .name")).to_have_text(["<b>", "$x$"])
        expect(pad.locator(".jp-RenderedImage img")).to_be_visible()

        jupyter.run_cell(page, 2, "mnist_app.draw(nn.Conv2d(1, 1, 3, padding=1))", turn=4)
        draw(page, strokes("7"))
        expect(pad.locator(".returned")).to_have_js_property("naturalWidth", 28)
        jupyter.save(page, tmp_path, "What the model makes of a drawing")

        app = jupyter.run_cell(page, 2, "mnist_app.launch()", turn=5).frame_locator("iframe")
        expect(app.locator(".bars li")).to_have_count(10)
        app.locator("#sample-button").click()
        expect(app.locator("#answer")).not_to_be_empty()


def test_a_script_serves_its_model_until_ctrl_c(visit, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    options = {"PYTHONPATH": str(ROOT), "BROWSER": "true"}  # `true` opens no window
    with server(tmp_path, command=[str(tmp_path / "train.py")], **options) as script:
        page = visit(script.url)
        draw(page, strokes("2"))
        expect(page.locator("#answer")).to_have_text("2")
        expect(page.locator("#run-chooser input")).to_have_value("Your model")
        script.send_signal(signal.SIGINT)
        assert script.stdout.read().split()[-3:] == ["then", "True", "2"]


def test_a_script_shows_what_its_autoencoder_makes_of_a_drawing(browser):
    code = "import torch, mnist_app; mnist_app.draw(torch.nn.Conv2d(1, 1, 1))"
    environment = os.environ | {"BROWSER": "true", "GRADIO_SERVER_PORT": str(free_port())}
    command = [sys.executable, "-u", "-c", code]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as script:
        try:
            with browser.new_page() as page:
                page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
                page.goto(next(line for line in script.stdout if "127.0.0.1" in line).split()[-1])
                draw(page, strokes("2"))
                expect(page.get_by_role("img", name="What the model returns")).to_be_visible()
                assert httpx.get(page.url, headers={"Host": "example.com"}).status_code == 403
        finally:
            script.terminate()
