"""The run’s side: its tabs, its downloads, and how it goes when its run does."""

import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.browser.test_train import PASSED, editor, field, show
from tests.browser.train.using import held_replies, train
from tests.support import choose, open_tab, press

pytestmark = pytest.mark.slow


def downloaded(page, button):
    with page.expect_download(timeout=180_000) as download:
        press(page, button)
    return download.value


def test_each_tab_is_about_the_shown_run_and_a_mistake_goes_on_the_pad(page):
    show(page, "Convolutional")
    for tab, part, text in [
        ("Layer health", "#health-table", "It is measured in training"),
        ("Source", "#run-source", "class Convolutional"),
        ("Runs", "#runs-table", "DigitNet"),
        ("Test report", "#classes-table", "Precision"),
    ]:
        open_tab(page, tab)
        expect(page.locator(part)).to_contain_text(text)
    expect(editor(page)).to_contain_text("class MyModule")
    run = store.read(shipped()["Convolutional"])
    page.locator("#report g[role=button]").first.click()
    expect(page.locator("#run-chooser input")).to_have_value("Convolutional")
    expect(page.locator("#answer")).to_have_text(run.classes[run.mistakes[0].guess])


def test_downloads_are_named_after_their_run(page, home):
    show(page, "MyModule")
    expect(page.locator("#summary")).to_contain_text("MyModule on MNIST")
    name = downloaded(page, "Save the curves as PNG").suggested_filename
    assert name == "MyModule-curves.png"
    report = downloaded(page, "Download the report")
    assert report.suggested_filename == "MyModule-report.zip"
    files = set(zipfile.ZipFile(report.path()).namelist())
    assert {"MyModule-confusion.png", "MyModule-classes.csv"} <= files

    with page.expect_download(timeout=180_000) as download, held_replies(page, "pytorch") as wait:
        press(page, "Export")
        wait()
        expect(page.get_by_role("button", name="Exporting…")).to_be_visible()
        show(page, "NeuralNetwork")  # so other runs are shown when it arrives
        expect(page.locator("#differences")).to_contain_text("hidden_size")
    assert download.value.suggested_filename == "MyModule-pytorch.zip"
    expect(page.get_by_role("button", name="Exporting…")).to_have_count(0)
    archive, key = zipfile.ZipFile(download.value.path()), (home / "key").read_bytes()
    assert "my_module.py" in archive.namelist()
    assert not any(key in archive.read(name) for name in archive.namelist())

    table = downloaded(page, "Download the comparison as CSV")
    assert table.suggested_filename == "MyModule-and-1-more.csv"
    assert len(table.path().read_text().splitlines()) == 3
    open_tab(page, "Source")
    expect(page.locator("#run-source")).to_contain_text("+class NeuralNetwork")
    page.get_by_text("The training loop, as a script").click()
    expect(page.locator("#loop-source")).to_contain_text("train_my_module.py")
    page.locator("#shown-runs .remove-all").click()
    expect(page.locator("#run-heading")).to_have_text("No run shown")


def test_a_deleted_run_leaves_the_page_and_its_namesake_does_not_take_its_place(page, home):
    train(page, "MyModule-1")
    open_tab(page, "Layer health")
    expect(page.locator("#health-table")).to_contain_text("fc2")
    open_tab(page, "Runs")
    page.locator("#runs-table").get_by_text("MyModule-1").last.click()
    expect(page.locator("#shown-runs .token")).to_have_text("MyModule-1")
    choose(page, "Model", "Start from MyModule-1")
    expect(page.locator("#freeze")).to_be_visible()

    address = page.url
    page.goto("about:blank")  # so it hears of neither step
    shutil.rmtree(home / "runs/MyModule-1")
    shutil.copytree(shipped()["QuickNet"], home / "runs/MyModule-1")
    page.goto(address)
    expect(field(page, "Model")).to_have_value("MyModule")
    expect(page.locator("#run-heading")).to_have_text("No run shown")
    expect(page.locator("#shown-runs .token")).to_have_count(0)

    show(page, "MyModule-1")
    choose(page, "Model", "As in MyModule-1")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.locator("#run-heading")).to_have_text("No run shown")
    expect(field(page, "Model")).to_have_value("MyModule")
    expect(page.get_by_text(PASSED)).to_be_visible()
    field(page, "Model").click()
    expect(page.get_by_role("option", name="MyModule-1")).to_have_count(0)
