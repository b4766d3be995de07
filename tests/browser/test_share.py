"""Share, and a class's hand-ins."""

import csv
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.test_train import field, show, workbench
from tests.browser.test_watch import LOOP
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

MARKUP = "=<img src=x onerror=alert(1)>"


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
        show(page, "MyModule")
        expect(page.locator("#summary")).to_contain_text("MyModule on MNIST")
        page.get_by_text("Share on Hugging Face").click()
        field(page, "Its name there").fill(NAME)
        choose(page, "As", "A model repository")
        press(page, "Share…")
        status = page.locator("#share-status")
        expect(status).to_contain_text("anyone can download them", timeout=180_000)
        assert hub.files is None
        page.get_by_role("button", name="Upload", exact=True).dblclick()
        expect(status.locator("a")).to_have_text(f"{hub.url}/{NAME}", timeout=120_000)
        assert hub.changes == ["commit"] and TOKEN not in page.content()


def test_a_watched_loop_becomes_a_free_space_that_trains(visit, home, tmp_path):
    mended = LOOP.replace("loss.backward()", "optimizer.zero_grad(); loss.backward()")
    script = mended.replace("0.001", "0.1").replace("watch(model)", "watch(model, show=False)")
    (tmp_path / "train.py").write_text(script)
    subprocess.run([sys.executable, tmp_path / "train.py"], check=True)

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


def test_a_student_hands_in_and_the_teacher_finds_it_after_a_restart(visit, home, tmp_path):
    options = ("--public", "--hand-in", tmp_path / "class")
    with server(home, *options) as app:
        page = workbench(visit, app)
        field(page, "Epochs").fill("1")
        page.click("#train-button")
        expect(page.locator("#test-accuracy")).to_be_visible(timeout=120_000)
        field(page, "Your name").fill("Ada")
        field(page, "A short note").fill(MARKUP)
        press(page, "Hand in")
        expect(page.locator("#hand-in-status")).to_contain_text("is with your teacher")
        expect(page.locator("#hand-ins")).to_be_hidden()
        page.close()
    with server(home, *options) as app:
        app.address = app.stdout.readline().split()[-1]
        page = workbench(visit, app)
        expect(page.locator("#hand-ins")).to_contain_text(MARKUP)
        expect(page.locator("#class-plot :is(canvas, svg)").last).to_be_visible()
        with page.expect_download() as download:
            press(page, "Download the hand-ins as CSV")
        [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert (row["Student"], row["Note"], row["Epochs"]) == ("Ada", "'" + MARKUP, "1")
        assert list(row)[:3] == ["Run", "Student", "Test"]  # in view, also on a phone
        page.locator("#hand-ins").get_by_text("Ada", exact=True).last.click()
        press(page, "Draw with this model")
        expect(page.locator("#run-chooser input")).to_have_value("Ada-MyModule-1-1")
        draw(page, strokes("0"))
        expect(page.locator("#answer")).to_contain_text("0")
