import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.draw.using import choose, listed, open_section
from tests.support import draw, encode, picture, strokes, upload
from tests.ui.draw.handmade import make_run

pytestmark = pytest.mark.slow


def card(page, run):
    return page.locator("#cards li").filter(has=page.get_by_title(run, exact=True))


def test_closed_sections_ask_the_server_nothing(page):
    page.wait_for_timeout(2000)  # for the events of loading to end
    asked = set()
    page.on("request", lambda r: r.method == "POST" and asked.add(r.url.rpartition("/")[2]))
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
    for part in ("#inside-panel", "#exhibits", "#alike"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("screen", [(1366, 768), (390, 844)])
def test_no_section_or_warning_moves_the_pad(page, screen):
    page.set_viewport_size({"width": screen[0], "height": screen[1]})
    page.click("#sample-button")
    page.evaluate("scrollTo(0, innerWidth < 400 ? 60 : 0)")  # a shorter page would scroll back
    place = page.locator("#pad").bounding_box()
    choose(page, "unfinished")
    expect(page.locator(".caution")).to_contain_text("unfinished")
    for name in ("Compare", "Break it", "Look inside", "Teach it"):
        open_section(page, name)
        page.wait_for_timeout(900)  # time for anything to slide
        assert page.locator("#pad").bounding_box() == place
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
