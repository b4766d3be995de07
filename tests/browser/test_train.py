import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from tests.support import ROOT, draw, open_tab, server, strokes

pytestmark = pytest.mark.slow

POINTS = "document.querySelector('#loss-plot').data?.[0].x.length"


@pytest.fixture
def url(home, tmp_path):
    with server(home, shutil.copy(ROOT / "examples/my_net.py", tmp_path)) as process:
        yield process.url


@pytest.fixture
def page(visit, url):
    page = visit(url)
    open_tab(page, "Train")
    expect(page.get_by_text("The check-up passed")).to_be_visible()
    return page


def field(page, label):
    return page.locator(".train").get_by_label(label, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shorten(page):
    page.get_by_text("More settings").click()
    field(page, "Training images").fill("3000")


def test_train_see_the_result_export_draw_compare_and_delete(page):
    field(page, "Model").select_option("QuickNet")
    expect(field(page, "hidden_size")).to_have_value("128")
    page.dblclick("#train-button")
    expect(page.locator("#test-accuracy")).to_contain_text(
        re.compile(r"9[89]\.\d\d%"), timeout=120_000
    )
    expect(page.locator(".train .notice")).to_have_count(0)
    page.get_by_text("Test report").click()
    for text in ("Precision", "Confusion matrix", "read as"):
        expect(page.locator(".report")).to_contain_text(text)
    page.get_by_text("Layer health").click()
    expect(page.locator(".health code")).to_have_text(["conv2", "fc1", "fc2"])

    press(page, "Export")
    with page.expect_download() as download:
        page.get_by_text("Download QuickNet-1-pytorch.zip").click()
    assert "quick_net.py" in zipfile.ZipFile(download.value.path()).namelist()

    press(page, "Draw with this model")
    expect(page.locator("#run-chooser")).to_have_value("QuickNet-1")
    with page.expect_request(lambda request: request.headers.get("x-run") == "QuickNet-1"):
        draw(page, strokes("7"))
    expect(page.locator("#answer")).to_have_text("7")

    open_tab(page, "Train")
    field(page, "Compare with").select_option("MyModule")
    expect(page.locator(".legendtext", has_text="MyModule")).to_have_count(2)
    with page.expect_download() as download:
        press(page, "Download as CSV")
    assert len(download.value.path().read_text().splitlines()) == 3
    page.get_by_text("Runs", exact=True).click()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete QuickNet-1")
    expect(page.locator("#runs-table")).not_to_contain_text("QuickNet-1")
    expect(page.locator("#status")).to_contain_text("MyModule trained")


def test_a_reload_keeps_the_tab_the_form_and_the_run_and_any_page_can_stop_it(page, visit, url):
    field(page, "Model").select_option("Build your own…")
    field(page, "Hidden sizes").fill("24")
    field(page, "Epochs").fill("400")
    page.click("#train-button")
    page.wait_for_function(f"{POINTS} > 0")
    page.reload()
    expect(page.locator("#status")).to_contain_text("left")
    expect(field(page, "Epochs")).to_have_value("400")
    expect(page.locator("#layers")).to_contain_text("37,656")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()

    tabs = [page.context.new_page() for _ in range(6)]  # a browser opens six connections to a host
    for tab in tabs:
        tab.goto(url)
        open_tab(tab, "Train")
        expect(tab.locator("#stop-button")).to_be_enabled()
    tabs[-1].click("#stop-button")
    expect(page.locator("#status")).to_contain_text("BuiltNet-1 stopped at")
    expect(page.locator("#train-button")).to_be_enabled()
    trained = store.blueprint_of(Shelf().find("BuiltNet-1")).files
    assert trained == {"built_net.py": download.value.path().read_text()}


def test_late_replies_move_nothing_and_leave_stop_working(visit, url):
    held, page = [], visit(url)
    page.route("**/train/*", lambda route: held.append(route))
    open_tab(page, "Train")
    place = page.locator("#train-button").bounding_box()
    field(page, "Epochs").fill("400")
    field(page, "channels").fill("8")
    page.click("#train-button")
    expect(page.locator("#stop-button")).to_be_enabled()
    page.wait_for_timeout(600)
    page.unroute("**/train/*")  # which lets the held requests go on
    expect(page.locator("#status")).to_contain_text("Training Net-1")
    field(page, "Model").select_option("Build your own…")
    expect(field(page, "Hidden sizes")).to_be_visible()
    assert held and page.locator("#train-button").bounding_box() == place
    page.click("#stop-button")
    expect(page.locator("#status")).to_contain_text("Net-1 stopped")
    assert store.read(Shelf().find("Net-1")).arguments["channels"] == "8"


def test_another_runs_result_never_stands_under_the_live_curves(page):
    field(page, "Epochs").fill("400")
    page.click("#train-button")
    page.get_by_text("Runs", exact=True).click()
    press(page, "MyModule")
    expect(page.locator(".train .result")).to_contain_text("MyModule: MyModule on MNIST")
    curve = store.read(Shelf().find("MyModule")).curves.training
    page.wait_for_function(f"{POINTS} == {len(curve)}")

    held = []
    page.route("**/train/export", lambda route: held.append(route))
    press(page, "Export")
    press(page, "NeuralNetwork")
    expect(page.locator(".train .result")).to_contain_text("NeuralNetwork on MNIST")
    with page.expect_response("**/train/export"):
        held[0].continue_()
    expect(page.get_by_text("Download MyModule")).to_have_count(0)
    press(page, "Back to the training")
    expect(page.locator("#test-accuracy")).to_have_count(0)
    page.click("#stop-button")
    expect(page.locator(".train .result")).to_contain_text("Net-1")


def test_a_mistake_keeps_the_name_and_a_diagnosis_leads_to_a_better_run(page):
    shorten(page)
    field(page, "Run name").fill("mine")
    field(page, "Learning rate").fill("fast")
    page.click("#train-button")
    expect(page.locator(".train .notice:visible")).to_have_text(
        "Error: Learning rate must be a number."
    )
    field(page, "Learning rate").fill("1000")
    field(page, "Learning rate").press("Enter")
    expect(page.locator(".diagnosis")).to_contain_text("Diverged in mine")
    page.wait_for_function(f"{POINTS} > 1")
    expect(field(page, "Run name")).to_have_value("")
    press(page, "Try that")
    expect(page.locator("#status")).to_contain_text("Net-1 trained")
    assert store.read(Shelf().find("Net-1")).test_accuracy > 0.8


def test_saving_the_file_updates_the_check_up_and_the_next_run(page, tmp_path):
    file = tmp_path / "my_net.py"
    source = file.read_text()
    (tmp_path / "sizes.py").write_text("SIDE = 6")
    file.write_text("from sizes import SIDE\n" + source.replace("* 4 * 4, 10", "* SIDE * 4, 10"))
    expect(page.locator(".train .notice")).to_contain_text("line 14: This layer expects 768 inputs")
    field(page, "dropout").fill("0.1")
    shorten(page)
    (tmp_path / "sizes.py").write_text("SIDE = 4")
    expect(page.get_by_text("The check-up passed")).to_be_visible()
    expect(page.locator(".train .notice")).to_have_count(0)
    file.write_text(source.replace("channels=16", "channels=4"))
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("Net-1 trained")
    assert store.read(Shelf().find("Net-1")).arguments == {"channels": "4", "dropout": "0.1"}


def test_a_link_sets_up_a_series_starts_nothing_and_can_be_copied(page, url):
    query = "model=MyModule&epochs=1&train_size=3000&vary=arg.hidden_size&values=2%2C30"
    page.goto(f"{url}/?{query}")
    expect(field(page, "Over these values")).to_have_value("2,30")
    expect(page.locator("#status")).to_contain_text("Press Train")
    press(page, "Copy a link to this set-up")
    expect(page.locator("#link a")).to_have_attribute("href", f"{url}/?{query}")
    page.click("#train-button")
    expect(page.locator("#comparison tr", has_text="hidden_size")).to_have_text(
        re.compile(r"2\s*30")
    )
    expect(page.locator("#loss-plot .legendtext")).to_have_text(["hidden_size 2", "hidden_size 30"])
    press(page, "MyModule-2")
    press(page, "Use these settings")
    expect(field(page, "hidden_size")).to_have_value("30")
    expect(field(page, "Vary")).to_have_value("")


def test_a_second_press_of_fine_tune_is_no_error(visit, url):
    page = visit(url, query="/?run=MyModule")
    draw(page, strokes("7"))
    page.keyboard.press("1")
    expect(page.locator("#fine-tune-button")).to_be_visible()
    starts = []
    page.on("request", lambda request: "train/start" in request.url and starts.append(request))
    page.locator("#fine-tune-button").evaluate("button => { button.click(); button.click() }")
    expect(page.locator("#status")).to_contain_text("MyModule-1 trained")
    assert len(starts) == 1 and not page.locator(".train .notice.error").count()
