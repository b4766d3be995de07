import re
import shutil

import pytest
from playwright.sync_api import expect

from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.browser.draw.using import choose, listed, open_section, runs_changed
from tests.support import draw, encode, picture, strokes, upload
from tests.ui.draw.handmade import make_run

pytestmark = pytest.mark.slow

IS_NEAREST = """(name) => {
    const dot = document.querySelector("#map .dot").getBoundingClientRect();
    const away = (text) => {
        const { x, y } = text.getBoundingClientRect();
        return Math.hypot(x - dot.x, y - dot.y);
    };
    const names = [...document.querySelectorAll("#map text")];
    return names.sort((a, b) => away(a) - away(b))[0].textContent === name;
}"""


def card(page, run):
    return page.locator("#cards li").filter(has=page.get_by_title(run, exact=True))


def test_closed_sections_ask_the_server_nothing(page):
    asked = set()
    page.on("request", lambda r: "/mnist/" in r.url and asked.add(r.url.rpartition("/")[2]))
    draw(page, strokes("2"))
    expect(page.locator("#answer")).to_have_text("2")
    assert asked - {"pulse"} == {"strokes"}


def test_a_card_agrees_with_the_headline_on_doubt_and_lines(page):
    open_section(page, "Compare")
    draw(page, [[[100, 100]]])
    expect(page.locator("#answer")).to_have_class(re.compile("unsure"))
    expect(card(page, "DigitNet")).to_contain_text("not sure")
    upload(page, encode(picture("20 52")))
    expect(card(page, "QuickNet").locator("b")).to_have_text("20 52")
    assert card(page, "QuickNet").locator("b").inner_text() == "20\n52"


def test_a_deleted_or_failing_run_spoils_only_its_own_card(visit, app):
    folder = make_run(app.home, "doomed")
    page = listed(visit(app.url))
    open_section(page, "Compare")
    for run in ("doomed", "faulty"):
        choose(page, run, "#compared")
    expect(card(page, "doomed")).to_be_visible()
    shutil.rmtree(folder)
    draw(page, strokes("2"))
    expect(card(page, "doomed")).to_have_count(0)
    expect(card(page, "faulty")).to_contain_text("KeyError")
    expect(card(page, "QuickNet").locator("b")).to_have_text("2")
    page.locator("#compared .token", has_text="faulty").locator(".token-remove").click()
    expect(card(page, "faulty")).to_have_count(0)
    page.locator("#compared .remove-all").click()
    expect(page.locator("#cards li")).to_have_count(1)


def test_a_run_that_takes_a_deleted_runs_name_is_not_taken_for_it(page, app):
    folders = [make_run(app.home, name) for name in ("chosen", "compared")]
    page.goto(f"{app.url}/?run=chosen&open=compare")
    choose(listed(page), "compared", "#compared")
    expect(card(page, "compared")).to_be_visible()
    for folder in folders:
        shutil.rmtree(folder)
        make_run(app.home, folder.name)
    runs_changed(page)
    expect(page.locator(".caution")).to_have_text("“chosen” was deleted, so this is DigitNet.")
    expect(page.locator("#cards li").first).to_contain_text("DigitNet")
    expect(card(page, "compared")).to_have_count(0)


def test_a_test_image_goes_on_the_pad_by_its_number_or_as_a_mistake(page):
    page.locator("#test-image input").press_sequentially("10000\n")
    expect(page.locator(".remark")).to_contain_text("0 to 9999")
    page.locator("#test-image input").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_have_text("2 Its true class is 2.")

    run = store.read(shipped()["MyModule"])
    mistake = run.mistakes[0]
    detail = {"run": run.id, "pixels": mistake.pixels, "label": str(mistake.label)}
    open_section(page, "Teach it")
    page.evaluate("async (detail) => (await mnistApp).trigger('image', detail)", detail)
    expect(page.locator("#run-chooser input")).to_have_value("MyModule")
    expect(page.locator(".verdict")).to_have_text(
        f"{mistake.guess} Its true class is {mistake.label}."
    )
    open_section(page, "Compare")
    expect(card(page, "MyModule").locator("b")).to_have_text(str(mistake.guess))
    open_section(page, "Look inside")
    expect(page.locator(".evidence h4")).to_have_text(f"Pixels for {mistake.guess}")


def test_the_dot_travels_from_class_to_class_before_the_pen_lifts(page):
    open_section(page, "Look inside")
    expect(page.locator("#map text")).to_have_count(10, timeout=120_000)
    expect(page.locator("#map .dot")).to_be_hidden()
    draw(page, strokes("7")[:1])
    page.wait_for_function(IS_NEAREST, arg="7")
    draw(page, [[[70, 210], [110, 210], [150, 210]]], lift=False)
    page.wait_for_function(IS_NEAREST, arg="2")
    page.mouse.up()
    page.click("#clear-button")
    expect(page.locator("#map .dot")).to_be_hidden()


def test_sliders_break_the_answer_until_their_section_closes(page):
    choose(page, "NeuralNetwork")
    open_section(page, "Break it")
    draw(page, strokes("0"))
    answers = [page.locator("#answer"), card(page, "NeuralNetwork").locator("b")]
    for answer in answers:
        expect(answer).to_have_text("0")
    page.get_by_role("slider", name="Shift").fill("9")
    for answer in answers:
        expect(answer).to_have_text(re.compile("[1-9]"))

    expect(page.locator("#plots p")).to_have_text("", timeout=120_000)
    expect(page.locator("#plots ul")).to_be_in_viewport(ratio=1)
    curves = page.evaluate("async () => (await mnistDraw).comparison.charts[0].plot.series")
    assert len(curves) == 5
    at_four = {curve["name"]: dict(curve["points"])[4] for curve in curves}
    assert at_four["NeuralNetwork"] + 0.2 < at_four["Convolutional"]

    open_section(page, "Read")
    expect(answers[0]).to_have_text("0")


def test_look_inside_follows_the_selected_digit_and_the_model(page):
    panel = page.locator("#draw")
    open_section(page, "Look inside")
    expect(panel).to_contain_text("Draw something, or press Sample.")
    choose(page, "MyModule")
    page.click("#sample-button")
    expect(panel.locator(".path h4")).to_have_text(["Image", "fc1", "fc2"])
    expect(panel).to_contain_text("Inside MyModule.")
    expect(panel.locator(".filters")).to_contain_text("each 28 × 28")

    choose(page, "Convolutional")
    page.click("#clear-button")
    draw(page, strokes("20"))
    expect(panel).to_contain_text("Pixels for 0")
    page.locator("#answer button").first.click()
    expect(panel.locator("#alike li")).to_have_text(["2"] * 8)
    for part in ("#inside-panel", "#exhibits", "#alike", "#map"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("screen", [(1366, 768), (390, 844)])
def test_no_section_or_warning_moves_the_pad(page, screen):
    page.set_viewport_size({"width": screen[0], "height": screen[1]})
    page.click("#sample-button")
    page.evaluate("scrollTo(0, innerWidth < 400 ? 60 : 0)")  # a shorter page would scroll back
    place = page.locator("#pad").bounding_box()
    choose(page, "unfinished")
    expect(page.locator(".caution")).to_contain_text("unfinished")
    for name, filled in {
        "Compare": "#cards .digit",
        "Break it": "#plots polyline",
        "Look inside": ".path",
        "Teach it": "#draw[data-section=teach]",
    }.items():
        open_section(page, name)
        expect(page.locator(filled).first).to_be_attached(timeout=120_000)
        assert page.locator("#pad").bounding_box() == place
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
