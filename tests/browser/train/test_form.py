"""The settings, links and lessons, and how they are laid out."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from mnist_app.models import MODELS
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf, shipped
from tests.browser.draw.using import name_classes
from tests.browser.test_train import MY_MODULE, PASSED, editor, field, show, workbench
from tests.browser.train.using import PHONE, held_replies, train
from tests.support import aim_at, choose, draw, open_tab, press
from tests.ui.draw.handmade import symbol

pytestmark = pytest.mark.slow


def test_a_laptops_first_screen_has_the_module_the_run_and_the_lessons(page):
    for part in ("module-source", "network", "loss-plot", "train-button", "lessons"):
        expect(page.locator(f"#{part}")).to_be_in_viewport(ratio=1)
    plot, network = (page.locator(part).bounding_box() for part in ("#loss-plot", "#network"))
    assert plot["height"] >= 220 and network["x"] + network["width"] <= plot["x"]
    is_whole = "(lines) => lines.scrollWidth <= lines.clientWidth"
    for name in MODELS:
        choose(page, "Model", name)
        expect(editor(page)).to_contain_text(f"class {name}")
        assert page.locator("#module-source .cm-scroller").evaluate(is_whole), name
        lines = editor(page).locator(".cm-line")
        assert max(lines.evaluate_all("(all) => all.map((line) => line.offsetHeight)")) < 20

    show(page, "QuickNet")  # an empty plot has a height of its own
    expect(page.locator("#loss-plot polyline")).to_have_count(2)
    assert page.locator("#loss-plot").bounding_box()["height"] >= 220


def test_the_picture_of_the_data_follows_the_settings(page):
    picture = page.locator("#data-preview img")
    expect(picture).to_have_attribute("alt", "A batch as the model gets it")
    expect(picture).to_be_in_viewport(ratio=0.8)
    page.get_by_text("More settings").click()
    choose(page, "Augmentation", "on")
    expect(picture).to_have_attribute("alt", re.compile("augmented"))


def test_a_decimal_comma_is_a_decimal_point(page):
    field(page, "Learning rate").press_sequentially("0,05")
    train(page, "MyModule-1")
    assert store.read(Shelf().find("MyModule-1")).recipe.lr == 0.05
    open_tab(page, "Draw")
    page.get_by_role("radio", name="Break it").click()
    noise = page.get_by_label("number input for Noise")
    noise.clear()
    noise.press_sequentially("0,25")
    expect(noise).to_have_value("0.25")


def test_typing_a_name_and_enter_chooses_that_name(page, home):
    for name in ("A-DigitNet", "DigitNet-2"):
        shutil.copytree(shipped()["MyModule"], home / "runs" / name)
    show(page, "A-DigitNet")  # so both have arrived
    open_tab(page, "Draw")

    def enter(box, text):
        box.click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(f"{text}\n")

    chooser = page.locator("#run-chooser input")
    for typed, chosen in [("Quick", "QuickNet"), ("DigitNet",) * 2, ("mymodule", "MyModule")]:
        enter(chooser, typed)
        expect(chooser).to_have_value(chosen)
    page.get_by_role("radio", name="Teach it").click()
    collection = page.locator("#collection-chooser input")
    expect(collection).to_have_value("my-drawings")
    enter(collection, "drawings")
    page.wait_for_function("async () => (await mnistDraw).teacher.chosen === 'drawings'")
    expect(collection).to_have_value("drawings")


def test_frozen_layers_are_chosen_marked_and_kept(page):
    expect(page.locator("#freeze")).to_be_hidden()
    choose(page, "Model", "Start from MyModule")
    choose(page, "Frozen layers", "fc1")
    expect(page.locator("#network .frozen")).to_have_text(re.compile("fc1.*frozen"))
    page.reload()
    expect(page.locator("#freeze .token")).to_have_text("fc1")
    train(page, "MyModule-1")
    before, after = (store.weights_of(Shelf().find(n)) for n in ("MyModule", "MyModule-1"))
    assert [before[f"fc{n}.weight"].equal(after[f"fc{n}.weight"]) for n in "12"] == [True, False]
    choose(page, "Model", "NeuralNetwork")
    expect(page.locator("#freeze")).to_be_hidden()
    expect(page.get_by_text(PASSED)).to_be_visible()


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
        expect(tab.locator("#status")).to_contain_text("Training BuiltNet-1")
    tabs[-1].click("#stop-button")
    expect(page.locator("#status")).to_contain_text("BuiltNet-1 stopped at")


def test_late_replies_change_nothing_and_stop_does_not_overtake_train(page):
    place = page.locator("#train-button").bounding_box()
    with held_replies(page, "setup") as until_held:
        choose(page, "Model", "QuickNet")
        until_held()
        choose(page, "Model", "Convolutional")
        field(page, "Epochs").fill("400")
        page.click("#train-button")
        page.click("#stop-button")
    expect(editor(page)).to_contain_text("class Convolutional")
    expect(page.locator("#status")).to_contain_text("Convolutional-1 stopped")
    expect(field(page, "Epochs")).to_have_value("400")
    assert page.locator("#train-button").bounding_box() == place


def test_no_choice_moves_under_the_pointer(page, home):
    field(page, "Model").click()
    aim_at(page, "QuickNet")
    (home / "modules").mkdir(exist_ok=True)
    with page.expect_response(lambda reply: "module:first" in reply.text()):
        (home / "modules/first.py").write_text(MY_MODULE)
        page.evaluate("mnistApp.then((app) => app.trigger('edited'))")
    for _ in range(10):
        page.evaluate("() => new Promise(requestAnimationFrame)")
    page.mouse.down()
    page.mouse.up()
    expect(editor(page)).to_contain_text("class QuickNet")
    choose(page, "Model", "first.py")


def test_a_double_click_trains_once_though_the_first_click_is_over(page, home):
    field(page, "Epochs").fill("1")
    page.click("#train-button")
    expect(page.locator("#test-accuracy")).to_be_visible()
    page.locator("#train-button").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    choose(page, "Model", "NeuralNetwork")
    train(page, "NeuralNetwork-1")
    assert sorted(Shelf(home / "runs", {}).folders()) == ["MyModule-1", "NeuralNetwork-1"]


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
    plot = page.locator("#series-plot img")
    expect(plot).to_have_attribute("alt", "Error against hidden_size")
    press(page, "MyModule-2")
    expect(page.locator("#summary")).to_contain_text("MyModule-2: MyModule on MNIST")
    press(page, "Use these settings")
    expect(field(page, "hidden_size")).to_have_value("30")
    expect(field(page, "Change one thing")).to_have_value("Nothing")
    expect(page.locator("#link")).to_be_hidden()


def test_a_lesson_trains_beside_its_text_and_stopping_its_series_leaves_no_error(page):
    press(page, "Handwriting styles as data shift")
    press(page, "Train with and without styles")
    expect(page.locator("#status")).to_contain_text("(1 of 2) on")
    for part in (page.get_by_text("Does 99% on MNIST"), page.locator("#loss-plot")):
        expect(part).to_be_in_viewport(ratio=1)
    page.click("#stop-button")
    expect(page.locator("#status")).to_contain_text("QuickNet-1 stopped")
    expect(page.locator(".notice.error, #refusal")).to_have_count(0)
    press(page, "Close")
    expect(page.get_by_text("Does 99% on MNIST")).to_be_hidden()


def test_on_a_phone_nothing_is_cut_off(visit, app):
    page = workbench(visit, app, viewport=PHONE)
    is_whole = "(it) => it.scrollHeight <= it.clientHeight + 1 && it.scrollWidth <= it.clientWidth"
    choose(page, "Model", "Build your own…")
    expect(page.locator("#builder")).to_be_in_viewport(ratio=1)
    field(page, "Epochs").fill("400")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("left")
    assert page.locator("#status").evaluate(is_whole)
    for part in ("status", "loss-plot"):
        expect(page.locator(f"#{part}")).to_be_in_viewport(ratio=0.99)
    page.click("#stop-button")
    expect(page.locator("#test-accuracy")).to_be_in_viewport()
    show(page, *shipped(), "BuiltNet-1")
    expect(page.locator("#differences button")).to_have_count(6)
    assert page.locator("#differences").evaluate(is_whole)
    expect(page.get_by_role("tab", name="Runs")).to_be_visible()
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


def test_a_lesson_that_opens_draw_has_its_text_there(page):
    press(page, "Convolutions under shift")
    press(page, "Open Break it with NeuralNetwork")
    expect(page.locator("#run-chooser input")).to_have_value("NeuralNetwork")
    text = page.get_by_text("Why use convolutions").locator("visible=true")
    for part in (text, page.locator("#pad"), page.locator("#sliders")):
        expect(part).to_be_in_viewport(ratio=0.99)
    page.locator(".lesson:visible").get_by_role("button", name="Close").click()
    expect(text).to_have_count(0)
