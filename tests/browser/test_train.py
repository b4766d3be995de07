import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf, shipped
from tests.browser.draw.using import name_classes
from tests.support import ROOT, choose, draw, open_tab, press, server, strokes
from tests.ui.draw.handmade import symbol

pytestmark = pytest.mark.slow

PASSED = "The check-up passed"
MY_MODULE = (ROOT / "mnist_app/models/my_module.py").read_text()


@pytest.fixture
def app(home):
    with server(home) as process:
        yield process


def workbench(visit, app, query="", **options):
    page = visit(app.url, query=app.address.removeprefix(app.url) + query, **options)
    open_tab(page, "Train")
    expect(page.get_by_text(PASSED)).to_be_visible()
    return page


@pytest.fixture
def page(visit, app):
    return workbench(visit, app, viewport={"width": 1366, "height": 768})


def field(page, label):
    return page.get_by_label(label, exact=True).locator("visible=true")


def editor(page):
    return page.locator("#module-source .cm-content")


def write(page, text):
    editor(page).click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def show(page, *runs):
    for run in runs:
        page.locator("#shown-runs input").click()
        page.get_by_role("option", name=run, exact=True).click()
        page.locator("#shown-runs input").blur()


def test_add_a_layer_get_it_wrong_mend_it_train_draw_and_find_it_after_a_restart(visit, home):
    deeper = MY_MODULE.replace("self.fc2(x)", "self.fc3(self.fc2(x).relu())").replace(
        "num_outputs)\n", "32)\n        self.fc3 = nn.Linear(64, num_outputs)\n"
    )
    mended = deeper.replace("Linear(64", "Linear(32")
    with server(home) as app:
        page = workbench(visit, app, viewport={"width": 1366, "height": 768})
        assert "key" not in page.url
        for part in ("module-source", "network", "loss-plot", "train-button"):
            expect(page.locator(f"#{part}")).to_be_in_viewport(ratio=1)
        write(page, deeper)
        expect(page.locator("#problems")).to_contain_text("line 13: This layer expects 64 inputs")
        expect(page.locator("#network")).to_contain_text("fc3")
        page.click("#train-button")
        write(page, mended)
        expect(page.get_by_text(PASSED)).to_be_visible()
        expect(page.locator(".notice.error")).to_have_count(0)
        editor(page).press_sequentially("# last")
        page.dblclick("#train-button")  # straight after typing
        expect(page.locator("#test-accuracy")).to_contain_text(re.compile(r"9\d\.\d\d%"))
        expect(page.locator(".notice")).to_have_count(0)
        trained = store.blueprint_of(Shelf().find("MyModule-1")).files
        assert trained == {"my_module.py": mended + "# last"}
        press(page, "Draw with this model")
        expect(page.locator("#run-chooser input")).to_have_value("MyModule-1")
        draw(page, strokes("0"))
        expect(page.locator("#answer")).to_have_text("0")
        page.goto("about:blank")
    with server(home, port=app.url.rpartition(":")[2]):
        page = page.context.new_page()
        page.goto(app.url)  # the browser remembers the key
        open_tab(page, "Train")
        expect(editor(page)).to_contain_text("# last")
        expect(page.locator("#remark")).to_contain_text("Saved as")
    key = (home / "key").read_bytes()
    assert not any(key in file.read_bytes() for file in (home / "runs").rglob("*.*"))


def test_without_the_key_the_source_is_read_only_and_the_rest_works(visit, app, home):
    page = visit(app.url)
    open_tab(page, "Train")
    expect(page.locator("#remark")).to_contain_text("It holds your key")
    write(page, "mine")
    expect(editor(page)).to_contain_text("class MyModule")
    field(page, "Epochs").fill("1")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("MyModule-1 trained")
    assert not (home / "modules").exists()


def test_a_syntax_error_an_endless_loop_and_a_huge_layer_cost_a_message(page):
    for wrong, message in [
        (MY_MODULE.replace("(nn.Module):", "(nn.Module)"), "line 4: Python cannot read"),
        (MY_MODULE.replace("x = self.relu(x)", "while True: pass"), "endless loop"),
        (MY_MODULE.replace("int = 20", "int = 2_000_000"), "more parameters than the limit"),
    ]:
        write(page, wrong)
        expect(page.locator("#problems")).to_contain_text(message, timeout=90_000)
    choose(page, "Model", "QuickNet")
    expect(page.get_by_text(PASSED)).to_be_visible()
    choose(page, "Model", "my_module.py")
    expect(editor(page)).to_contain_text("2_000_000")


def test_typed_text_outlives_failed_requests_and_two_tabs_lose_nothing(page, app, home):
    write(page, MY_MODULE + "# first")
    expect(page.locator("#remark")).to_contain_text("Saved as")
    page.route("**/gradio_api/**", lambda route: route.abort())
    write(page, MY_MODULE + "# typed")
    expect(page.get_by_text("Attempting reconnection")).to_be_visible()
    page.keyboard.type(" offline")
    expect(page.locator("#outage")).to_have_text("The server cannot be reached.")
    (home / "modules/my_module.py").write_text(MY_MODULE + "# from another tab")
    page.unroute("**/gradio_api/**")
    page.reload()
    expect(page.locator("#remark")).to_contain_text("was changed elsewhere")
    expect(editor(page)).to_contain_text("# typed offline")
    expect(page.locator("#outage")).to_be_empty()
    texts = {file.read_text().removeprefix(MY_MODULE) for file in home.glob("modules/*.py")}
    assert texts == {"# typed offline", "# from another tab"}


def test_a_served_file_is_followed_and_never_changed(visit, home, tmp_path):
    file = shutil.copy(ROOT / "examples/my_net.py", tmp_path / "my_net.py")
    source = file.read_text()
    with server(home, file) as app:
        page = workbench(visit, app)
        (tmp_path / "sizes.py").write_text("SIDE = 6")
        wrong = "from sizes import SIDE\n" + source.replace("* 4 * 4, 10", "* SIDE * 4, 10")
        file.write_text(wrong)
        expect(page.locator("#problems")).to_contain_text("line 14: This layer expects 768 inputs")
        page.click("#train-button")
        page.wait_for_timeout(1500)
        (tmp_path / "sizes.py").write_text("SIDE = 4")
        expect(page.get_by_text(PASSED)).to_be_visible()
        expect(page.locator(".notice")).to_have_count(0)
        write(page, wrong + "# mine")
        expect(page.locator("#remark")).to_contain_text("Saved as")
        expect(page.get_by_text(PASSED)).to_be_visible()
        assert file.read_text() == wrong


def test_report_export_compare_and_delete(page, home):
    choose(page, "Model", "QuickNet")
    expect(field(page, "hidden_size")).to_have_attribute("placeholder", "128")
    page.click("#train-button")
    expect(page.locator("#test-accuracy")).to_contain_text(
        re.compile(r"9[89]\.\d\d%"), timeout=120_000
    )
    for section, text in [
        ("Test report", "Precision"),
        ("Layer health", "conv2"),
        ("Runs", "QuickNet-1"),
    ]:
        page.get_by_role("button", name=section).first.click()
        expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()
    page.get_by_text("The training loop, as a script").click()
    expect(page.locator("#loop-source")).to_contain_text("class QuickNet")

    held = []
    page.route(
        "**/gradio_api/run/**",
        lambda r: held.append(r) if "pytorch" in r.request.post_data else r.continue_(),
    )
    press(page, "Export")
    show(page, "NeuralNetwork")
    expect(page.locator("#summary")).to_contain_text("NeuralNetwork on MNIST")
    with page.expect_download() as download:  # though another run is open by now
        held[0].continue_()
    assert download.value.suggested_filename == "QuickNet-1-pytorch.zip"
    archive, key = zipfile.ZipFile(download.value.path()), (home / "key").read_bytes()
    assert "quick_net.py" in archive.namelist()
    assert not any(key in archive.read(name) for name in archive.namelist())

    show(page, "QuickNet-1")
    expect(page.locator("#differences")).to_contain_text("hidden_size")
    expect(page.locator("#diff")).to_contain_text("-class NeuralNetwork")
    with page.expect_download() as download:
        press(page, "Download the comparison as CSV")
    assert len(download.value.path().read_text().splitlines()) == 3

    page.locator("#runs-table").get_by_text("QuickNet-1").last.click()
    choose(page, "Model", "Start from QuickNet-1")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.locator("#runs-table")).not_to_contain_text("QuickNet-1")
    expect(page.locator("#problems")).to_contain_text("There is no run named")
    choose(page, "Model", "MyModule")
    expect(page.get_by_text(PASSED)).to_be_visible()


def test_a_seventh_compared_run_is_named(page, home):
    for name in "ab":
        shutil.copytree(shipped()["MyModule"], home / "runs" / name)
    page.wait_for_timeout(2000)
    show(page, *shipped(), "a", "b")
    expect(page.locator("#summary")).to_contain_text("Left out: b")


def test_a_reload_keeps_the_form_and_the_run_and_any_of_seven_tabs_can_stop_it(page, app):
    choose(page, "Model", "Build your own…")
    field(page, "Hidden sizes").fill("24")
    expect(editor(page)).to_contain_text("nn.Linear(32 * 7 * 7, 24)")
    expect(field(page, "Hidden sizes")).to_be_in_viewport()
    field(page, "Epochs").fill("400")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("Training")
    page.reload()
    expect(page.locator("#status")).to_contain_text("left")
    expect(field(page, "Epochs")).to_have_value("400")
    expect(field(page, "Hidden sizes")).to_have_value("24")

    tabs = [page.context.new_page() for _ in range(6)]  # a browser opens six connections to a host
    for tab in tabs:
        tab.goto(app.url)
        open_tab(tab, "Train")
        expect(tab.locator("#status")).to_contain_text("Training BuiltNet-1", timeout=90_000)
    tabs[-1].click("#stop-button")
    expect(page.locator("#status")).to_contain_text("BuiltNet-1 stopped at", timeout=90_000)


def test_late_replies_change_nothing_and_stop_does_not_overtake_train(page):
    held, place = [], page.locator("#train-button").bounding_box()
    page.route("**/gradio_api/run/**", lambda route: held.append(route))
    choose(page, "Model", "QuickNet")
    page.wait_for_timeout(300)
    choose(page, "Model", "Convolutional")
    field(page, "Epochs").fill("400")
    page.click("#train-button")
    page.click("#stop-button")
    page.wait_for_timeout(600)
    page.unroute("**/gradio_api/run/**")  # which lets the held requests go on
    expect(editor(page)).to_contain_text("class Convolutional")
    expect(page.locator("#status")).to_contain_text("Convolutional-1 stopped")
    expect(field(page, "Epochs")).to_have_value("400")
    assert held and page.locator("#train-button").bounding_box() == place


def test_a_mistake_is_in_view_keeps_the_name_and_a_diagnosis_leads_to_a_better_run(page):
    page.get_by_text("More settings").click()
    field(page, "Run name").fill("mine")
    field(page, "Training images").fill("2")
    expect(page.locator("#settings-problems")).to_contain_text("must be at least 10")
    near = page.locator("#settings-problems").bounding_box()["y"]
    assert near - field(page, "Training images").bounding_box()["y"] < 250
    press(page, "Train with these")
    expect(page.locator("#refusal")).to_contain_text("at least 10")
    field(page, "Training images").fill("3000")
    field(page, "Learning rate").fill("1000")
    field(page, "Learning rate").press("Enter")
    expect(page.locator("#summary")).to_contain_text("Diverged in mine")
    expect(page.locator(".notice.error")).to_have_count(0)
    expect(field(page, "Run name")).to_have_value("")
    press(page, "Try that")
    expect(page.locator("#status")).to_contain_text("MyModule-1 trained")
    assert store.read(Shelf().find("MyModule-1")).test_accuracy > 0.8


def test_a_link_sets_up_a_series_starts_nothing_and_can_be_copied(visit, app):
    query = "model=MyModule&epochs=1&train_size=3000&vary=arg.hidden_size&values=2%2C30"
    page = workbench(visit, app, f"&{query}")
    expect(field(page, "Over these values")).to_have_value("2,30")
    expect(page.locator("#status")).to_contain_text("Press Train")
    press(page, "Copy a link")
    expect(field(page, "Link to this set-up")).to_have_value(f"{app.url}/?{query}")
    page.click("#train-button")
    expect(page.locator("#differences")).to_contain_text("hidden_size")
    show(page, "MyModule-2")
    expect(page.locator("#summary")).to_contain_text("MyModule-2: MyModule on MNIST")
    press(page, "Use these settings")
    expect(field(page, "hidden_size")).to_have_value("30")
    expect(field(page, "Change one thing")).to_have_value("Nothing")
    expect(page.locator("#link")).to_be_hidden()


def test_a_lesson_sets_itself_up_and_stopping_its_series_leaves_no_error(page):
    page.get_by_text("Lessons", exact=True).click()
    page.get_by_text("How large should a step be?").click()
    press(page, "Train at four rates")
    expect(field(page, "Over these values")).to_have_value(re.compile("0.00001"))
    field(page, "Epochs").fill("400")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("(1 of 4) on")
    page.click("#stop-button")
    expect(page.locator("#status")).to_contain_text("MyModule-1 stopped")
    expect(page.locator(".notice.error")).to_have_count(0)


def test_on_a_phone_progress_and_the_result_are_in_view(visit, app):
    page = workbench(visit, app, viewport={"width": 390, "height": 844})
    field(page, "Epochs").fill("1")
    page.click("#train-button")
    for part in ("test-accuracy", "status", "loss-plot"):
        expect(page.locator(f"#{part}")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_second_press_of_fine_tune_is_no_error(page):
    detail = {"setup": {"from": "MyModule"}, "start": True}
    open_tab(page, "Draw")
    for _ in range(2):
        page.evaluate("async (detail) => (await mnistApp).trigger('setup', detail)", detail)
    expect(page.locator("#status")).to_contain_text("MyModule-1 trained")
    assert not page.locator(".notice.error").count() and "MyModule-2" not in Shelf().folders()


def test_teach_it_trains_on_new_symbols_and_draw_then_reads_them(page):
    open_tab(page, "Draw")
    name_classes(page, "star, house")
    for label in ("star", "house"):
        page.locator("#classes").get_by_role("radio", name=label).click()
        expect(page.locator("#draw .hint")).to_contain_text(label)
        for seed in range(2):
            draw(page, symbol(label, seed))
            page.keyboard.press("Enter")
    page.click("#teach-train-button")
    expect(page.locator("#status")).to_contain_text("QuickNet-1 trained", timeout=120_000)
    press(page, "Draw with this model")
    expect(page.locator("#run-chooser input")).to_have_value("QuickNet-1")
    draw(page, symbol("house", 9))
    expect(page.locator("#answer")).to_have_text("house")
