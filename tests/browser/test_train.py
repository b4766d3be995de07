import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from mnist_app.runs.store import Shelf, blueprint_of
from tests.support import ROOT, choose, draw, open_tab, server, strokes

POINTS = "document.querySelector('#loss-plot .js-plotly-plot')?.data?.[0].x.length"


@pytest.fixture
def page(visit, home, tmp_path):
    with server(home, shutil.copy(ROOT / "examples/my_net.py", tmp_path)) as process:
        page = visit(process.url)
        open_tab(page, "Train")
        expect(page.get_by_label("dropout", exact=True)).to_have_value("0.25")
        yield page


def shorten(page):
    page.get_by_text("More settings").click()
    expect(page.get_by_label("Training images")).to_be_visible()
    for _ in range(5):  # Gradio sets the value again in the frame after it shows the field
        page.evaluate("new Promise(requestAnimationFrame)")
    page.get_by_label("Training images").fill("3000")


def test_train_see_the_result_draw_export_compare_and_delete(page):
    choose(page, "Model", "QuickNet")
    expect(page.get_by_label("hidden_size")).to_have_value("128")
    expect(page.get_by_label("Handwriting styles")).to_be_checked()
    page.click("#train-button")
    expect(page.locator("#test-accuracy")).to_contain_text(
        re.compile(r"9[89]\.\d\d%"), timeout=120_000
    )
    for text in ("weighted avg", "Confusion matrix", "read as"):
        expect(page.locator(".report")).to_contain_text(text)

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_text("Download QuickNet-1-pytorch.zip").click()
    assert "quick_net.py" in zipfile.ZipFile(download.value.path()).namelist()

    page.get_by_text("Draw with this model").click()
    expect(page.locator("#run-chooser input")).to_have_value("QuickNet-1")
    with page.expect_request(lambda request: request.headers.get("x-run") == "QuickNet-1"):
        draw(page, strokes("7"))
    expect(page.locator("#answer")).to_have_text("7")
    page.get_by_text("Compare models").click()
    expect(page.locator("#compare-panel")).to_contain_text("QuickNet-1")

    open_tab(page, "Train")
    page.get_by_role("button", name="Runs").click()
    expect(page.locator("#runs-table")).to_contain_text("QuickNet-1")
    choose(page, "Compare curves", "QuickNet-1")
    expect(page.locator(".legendtext", has_text="QuickNet-1")).to_have_count(2)
    choose(page, "Run", "QuickNet-1")
    page.get_by_text("Delete…").click()
    page.get_by_text("Delete QuickNet-1 for good").click()
    expect(page.locator("#runs-table")).not_to_contain_text("QuickNet-1")
    expect(page.locator("#test-accuracy")).to_be_hidden()


def test_a_reload_picks_the_run_up_and_stop_keeps_it(page):
    page.get_by_label("Epochs").fill("40")
    page.click("#train-button")
    page.wait_for_function(f"{POINTS} > 0")
    page.reload()
    expect(page.locator(".bars li")).to_have_count(10)
    draw(page, strokes("2"))
    expect(page.locator("#answer")).to_have_text("2")
    open_tab(page, "Train")
    expect(page.locator("#status")).to_contain_text("left")
    page.wait_for_function(f"{POINTS} > 1")
    page.click("#stop-button")
    expect(page.locator("#status")).to_contain_text("Net-1 stopped at")
    expect(page.locator("#train-button")).to_be_enabled()
    assert Shelf().read_all()[0]["Net-1"].stopped


def test_a_run_that_ends_behind_the_draw_tab_is_plotted_whole(page):
    page.get_by_label("Epochs").fill("1")
    page.click("#train-button")
    open_tab(page, "Draw")
    expect(page.locator("#status")).to_contain_text("Net-1 trained", timeout=120_000)
    open_tab(page, "Train")
    page.wait_for_function(f"""{POINTS} == 120 && document.querySelector('#loss-plot svg.main-svg')
        .clientWidth <= document.querySelector('#loss-plot').clientWidth""")


def test_looking_at_the_list_of_models_keeps_the_settings(page):
    page.get_by_label("Epochs").fill("1")
    shorten(page)
    page.locator("#model-chooser input").click()
    page.locator("header h1").click()
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("Net-1 trained")
    expect(page.get_by_label("Epochs")).to_have_value("1")
    expect(page.get_by_label("Training images")).to_have_value("3000")


def test_bad_settings_and_divergence_are_explained(page):
    page.get_by_label("Learning rate").fill("")
    page.click("#train-button")
    expect(page.locator(".notice")).to_contain_text("Learning rate needs a value")
    page.get_by_label("Learning rate").fill("1000")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("lower learning rate")
    expect(page.locator("#train-button")).to_be_enabled()


def test_saving_the_file_updates_the_check_up_and_the_next_run(page, tmp_path):
    file = tmp_path / "my_net.py"
    source = file.read_text()
    file.write_text(source.replace("* 4 * 4, 10", "* 5 * 5, 10"))
    expect(page.locator(".notice")).to_contain_text("line 13: This layer expects 800 inputs")
    page.get_by_label("dropout", exact=True).fill("0.1")
    shorten(page)
    file.write_text(source.replace("channels=16", "channels=4"))
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("Net-1 trained")
    assert Shelf().read_all()[0]["Net-1"].arguments == {"channels": "4", "dropout": "0.1"}


def test_the_builder_trains_exactly_the_source_that_it_offers(page):
    choose(page, "Model", "Build your own…")
    expect(page.locator("table", has_text="Output")).to_contain_text("100,416")
    page.get_by_label("Hidden sizes").fill("24")  # as a paste does, with no key pressed
    expect(page.locator("table", has_text="Output")).to_contain_text("37,656")
    with page.expect_download() as download:
        page.get_by_text("Download built_net.py").click()
    shorten(page)
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("BuiltNet-1 trained")
    trained = blueprint_of(Shelf().find("BuiltNet-1")).files
    assert trained == {"built_net.py": download.value.path().read_text()}
