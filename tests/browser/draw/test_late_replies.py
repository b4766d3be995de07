"""A reply can come at any moment. It must not take the focus, a click or a picture."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import draw, encode, picture, strokes, upload
from tests.ui.draw.handmade import make_run, symbol

pytestmark = pytest.mark.slow


def read_again(page):
    """Make the pad ask once more, without touching the mouse or the focus."""
    with page.expect_response("**/mnist/strokes"):
        page.locator("#undo-button").dispatch_event("click")
    expect(page.locator(".result")).to_have_attribute("aria-busy", "false")


def test_a_digit_keeps_the_focus(page):
    draw(page, strokes("2047"))
    expect(page.locator("#answer")).to_have_text("2047")
    page.locator("#answer button").nth(2).focus()
    read_again(page)
    page.keyboard.press("Enter")
    expect(page.locator(".bars .top")).to_have_text(re.compile("^4"))


def test_a_click_on_a_digit_outlasts_an_answer(page):
    draw(page, strokes("2047"))
    expect(page.locator("#answer")).to_have_text("2047")
    page.locator("#answer button").nth(1).hover()
    page.mouse.down()
    read_again(page)
    page.mouse.up()
    expect(page.locator(".bars .top")).to_have_text(re.compile("^0"))


def test_the_layers_keep_the_focus(page):
    page.get_by_role("button", name="Look inside").click()
    draw(page, strokes("20"))
    expect(page.locator(".evidence h4")).to_have_text("Pixels for 0")
    page.locator(".path").focus()
    read_again(page)
    expect(page.locator(".evidence h4")).to_have_text("Pixels for 2")
    expect(page.locator(".path")).to_be_focused()


def test_a_card_keeps_the_focus_when_a_run_is_added(page, app):
    page.get_by_role("button", name="Compare").click()
    page.get_by_label("Remove MyModule").focus()
    make_run(app.home, "newcomer")
    page.evaluate("mnistApp.emit('runs')")
    expect(page.locator(".add-model")).to_contain_text("newcomer")
    expect(page.get_by_label("Remove MyModule")).to_be_focused()


def test_a_thumbnail_keeps_the_focus_while_another_drawing_is_saved(page):
    page.get_by_role("button", name="Teach it").click()
    page.locator("#class-names").fill("star")
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio")).to_be_focused()
    draw(page, symbol("star", 0))
    page.keyboard.press("Enter")
    draw(page, symbol("star", 1))
    thumbnail = page.locator(".thumbnail").element_handle()
    outline = thumbnail.inner_html()
    thumbnail.focus()
    page.locator("#save-button").dispatch_event("click")
    expect(page.locator(".thumbnail")).to_have_count(2)
    page.keyboard.press("Space")
    assert page.locator(".thumbnail[aria-pressed=true]").inner_html() == outline


def start_reading_a_picture(page):
    """Its request waits until `page.unroute_all()`."""
    page.route("**/mnist/picture", lambda route: None)
    with page.expect_request("**/mnist/picture"):
        upload(page, encode(picture("52")))


def test_a_picture_outlasts_the_list_of_models(visit, app):
    held = []
    page = visit(app.url, lambda page: page.route("**/mnist/models", lambda r: held.append(r)))
    start_reading_a_picture(page)
    held[0].continue_()
    expect(page.locator("#run-chooser")).to_contain_text("QuickNet")
    page.unroute_all()
    expect(page.locator("#answer")).to_have_text("52")


def test_a_picture_outlasts_a_change_of_model_or_distortion(page):
    start_reading_a_picture(page)
    page.select_option("#run-chooser", "QuickNet")
    page.get_by_role("button", name="Break it").click()
    page.get_by_role("slider", name="Shift").fill("1")
    page.unroute_all()
    expect(page.locator("#answer")).to_have_text("52")


def test_new_ink_replaces_a_picture_on_its_way(page):
    start_reading_a_picture(page)
    draw(page, strokes("7"))
    page.select_option("#run-chooser", "QuickNet")
    page.unroute_all()
    expect(page.locator(".result")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#answer")).to_have_text("7")


def test_a_correction_waits_for_the_list_of_models(visit, app):
    page = visit(app.url, lambda page: page.route("**/mnist/models", lambda route: None))
    draw(page, strokes("1"))
    expect(page.locator("#answer")).to_have_text("1")
    page.keyboard.press("7")
    page.unroute_all()
    expect(page.locator(".correction")).to_contain_text("Saved as 7.")


def test_an_older_reply_does_not_take_away_new_classes(page):
    expect(page.locator("#run-chooser")).to_contain_text("QuickNet")
    held = []
    page.route("**/mnist/collection", lambda r: r.continue_() if held else held.append(r))
    with page.expect_request("**/mnist/collection"):
        page.get_by_role("button", name="Teach it").click()
    page.locator("#class-names").fill("star, heart")
    page.keyboard.press("Enter")
    page.wait_for_timeout(500)  # time for a second request to overtake the first
    with page.expect_response(lambda response: response.request == held[0].request):
        held[0].continue_()
    expect(page.get_by_role("radio")).to_have_count(2)
    draw(page, symbol("star"))
    page.keyboard.press("Enter")
    expect(page.locator(".class-list .count")).to_have_text(["1", "0"])
