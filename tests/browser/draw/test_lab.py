import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support import draw, encode, picture, strokes, upload
from tests.ui.draw.handmade import make_run

pytestmark = pytest.mark.slow


def card(page, run):
    return page.locator(".model-cards li").filter(has=page.get_by_title(run, exact=True))


def test_closed_sections_ask_the_server_nothing(page):
    asked = set()
    page.on("request", lambda r: r.method == "POST" and asked.add(r.url.rpartition("/")[2]))
    draw(page, strokes("2"))
    expect(page.locator("#answer")).to_have_text("2")
    assert asked <= {"strokes", "models", "warning"}


def test_a_card_agrees_with_the_headline_on_doubt_and_lines(page):
    page.get_by_role("button", name="Compare").click()
    draw(page, [[[100, 100]]])
    expect(page.locator("#answer")).to_have_class(re.compile("unsure"))
    expect(card(page, "DigitNet")).to_contain_text("not sure")
    upload(page, encode(picture("20 52")))
    expect(card(page, "QuickNet").locator("b")).to_have_text("20 52")
    assert card(page, "QuickNet").locator("b").inner_text() == "20\n52"


def test_a_deleted_or_failing_run_spoils_only_its_own_card(visit, app):
    folder = make_run(app.home, "doomed")
    page = visit(app.url)
    page.get_by_role("button", name="Compare").click()
    for run in ("doomed", "faulty"):
        page.select_option(".add-model", run)
    shutil.rmtree(folder)
    draw(page, strokes("2"))
    expect(card(page, "doomed")).to_contain_text("no run named")
    expect(card(page, "faulty")).to_contain_text("KeyError")
    expect(card(page, "QuickNet").locator("b")).to_have_text("2")
    page.get_by_label("Remove faulty").click()
    expect(card(page, "faulty")).to_have_count(0)


def test_sliders_break_the_answer_until_their_section_closes(page):
    page.select_option("#run-chooser", "NeuralNetwork")
    page.get_by_role("button", name="Break it").click()
    draw(page, strokes("0"))
    answers = [page.locator("#answer"), card(page, "NeuralNetwork").locator("b")]
    for answer in answers:
        expect(answer).to_have_text("0")
    page.get_by_role("slider", name="Shift").fill("9")
    for answer in answers:
        expect(answer).to_have_text(re.compile("[1-9]"))

    expect(page.locator(".charts mnist-chart").first.locator(".scatterlayer .trace")).to_have_count(
        5
    )
    curves = page.locator("[data-of=shift]").evaluate("chart => chart.figure.data")
    at_four = {curve["name"]: curve["y"][curve["x"].index(4)] for curve in curves}
    assert at_four["NeuralNetwork"] + 0.2 < at_four["Convolutional"]

    page.get_by_role("button", name="Break it").click()
    expect(answers[0]).to_have_text("0")


def test_look_inside_follows_the_selected_digit_and_the_model(page):
    panel = page.locator("#inside-panel")
    page.get_by_role("button", name="Look inside").dblclick()
    expect(panel).to_have_text("Draw something, or press Sample.")
    page.select_option("#run-chooser", "MyModule")
    page.click("#sample-button")
    expect(panel.locator(".path h4")).to_have_text(["Image", "fc1", "fc2"])
    expect(panel.locator(".filters")).to_contain_text("each 28 × 28")

    page.select_option("#run-chooser", "Convolutional")
    page.click("#clear-button")
    draw(page, strokes("20"))
    expect(panel).to_contain_text("Pixels for 0")
    page.locator("#answer button").first.click()
    expect(panel.locator(".alike li")).to_have_text(["2"] * 8)
