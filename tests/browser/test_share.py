"""Share, with a mock of the Hub."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from mnist_app.runs.shelf import shipped
from tests.browser.test_train import field, show, workbench
from tests.browser.test_watch import LOOP
from tests.browser.train.using import held_replies
from tests.sharing import mock_hub
from tests.sharing.mock_hub import NAME, TOKEN
from tests.support import (
    choose,
    draw,
    file_server,
    open_tab,
    press,
    serve_runtime_locally,
    server,
    strokes,
)

pytestmark = pytest.mark.slow


def test_only_the_owner_shares_and_first_sees_what_becomes_public(visit, home, tmp_path):
    login = {"HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    with mock_hub.running() as hub, server(home, HF_ENDPOINT=hub.url, **login) as app:
        hub.keeps_binaries = True
        stranger = visit(app.url)
        open_tab(stranger, "Train")
        expect(stranger.get_by_text("The check-up passed")).to_be_visible()
        expect(stranger.get_by_text("Share on Hugging Face")).to_be_hidden()
        stranger.close()

        page = workbench(visit, app)
        shutil.copytree(shipped()["MyModule"], home / "runs/mine")
        show(page, "mine")
        expect(page.locator("#summary")).to_contain_text("MyModule on MNIST")
        page.get_by_text("Share on Hugging Face").click()
        field(page, "Its name there").fill(NAME)
        choose(page, "As", "A model repository")
        status, upload = page.locator("#share-status"), page.get_by_role("button", name="Upload")
        with held_replies(page, NAME) as until_held:
            press(page, "Share…")
            until_held()
            field(page, "Private").check()
        expect(status).to_contain_text("That changed meanwhile", timeout=180_000)
        expect(upload).to_be_hidden()
        field(page, "Private").uncheck()

        press(page, "Share…")
        expect(upload).to_be_visible(timeout=180_000)
        shutil.rmtree(home / "runs/mine")
        expect(upload).to_be_hidden()
        expect(status).to_have_text("")
        show(page, "MyModule")
        expect(page.locator("#summary")).to_contain_text("MyModule on MNIST")

        press(page, "Share…")
        expect(status).to_contain_text("anyone can download them", timeout=180_000)
        assert hub.files is None
        upload.dblclick()
        expect(status.locator("a")).to_have_text(f"{hub.url}/{NAME}", timeout=120_000)
        assert hub.changes == ["commit"] and TOKEN not in page.content()


def test_a_watched_loop_becomes_a_free_space_that_trains(visit, home, tmp_path):
    mended = LOOP.replace("loss.backward()", "optimizer.zero_grad(); loss.backward()")
    script = mended.replace("0.001", "0.1").replace("watch(model)", "watch(model, show=False)")
    (tmp_path / "train.py").write_text(script)
    subprocess.run([sys.executable, tmp_path / "train.py"], input=b"\n", check=True)

    login = {"HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    with mock_hub.running() as hub, server(home, HF_ENDPOINT=hub.url, **login) as app:
        hub.keeps_binaries = True
        page = workbench(visit, app)
        show(page, "Net-1")
        press(page, "Draw with this model")
        expect(page.locator("#run-chooser input")).to_have_value("Net-1")
        draw(page, strokes("0"))
        expect(page.locator("#answer")).to_have_text("0")
        open_tab(page, "Train")
        page.get_by_text("Share on Hugging Face").click()
        field(page, "Its name there").fill(NAME)
        press(page, "Share…")
        expect(page.locator("#share-status")).to_contain_text("be public", timeout=300_000)
        assert page.locator("#share-status").bounding_box()["height"] < 300
        press(page, "Upload")
        expect(page.locator("#share-status a")).to_be_visible(timeout=120_000)
        page.close()
    assert hub.sdk == "static"

    for name, data in hub.files.items():
        (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "space" / name).write_bytes(data)
    with file_server(tmp_path / "space") as url:
        page = visit(url, serve_runtime_locally)
        open_tab(page, "Train")
        expect(page.locator("#module-source")).to_contain_text("class Net")
        page.fill("#epochs", "40")
        page.click("#train-button")
        expect(page.locator("#status")).to_contain_text(re.compile(r"Training.*\d\d%"))
        page.click("#stop-button")
        expect(page.locator("#recipe")).to_contain_text("stopped early")
        page.reload()
        expect(page.locator("#draw-run option")).to_have_text(["Net-1", "Net-2"])
        page.select_option("#draw-run", label="Net-2")
        draw(page, strokes("0"))
        expect(page.locator("#answer")).to_have_text("0")
