"""A reply can come at any moment. It must not take the focus, a click or a picture."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.draw.using import (
    choose,
    expect_answer,
    expect_classes,
    hold_events,
    name_classes,
    open_section,
    runs_changed,
    saved,
)
from tests.support import draw, encode, picture, press, strokes, upload, wait_for_news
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
    open_section(page, "Look inside")
    draw(page, strokes("20"))
    expect(page.locator(".evidence h4")).to_have_text("Pixels for 0")
    page.locator(".path").focus()
    read_again(page)
    expect(page.locator(".evidence h4")).to_have_text("Pixels for 2")
    expect(page.locator(".path")).to_be_focused()


def test_a_late_list_of_runs_keeps_a_newer_choice_and_a_reload_finds_the_new_run(page, app):
    make_run(app.home, "newcomer")
    hold_events(page)
    runs_changed(page)
    choose(page, "MyModule")
    page.unroute_all()
    page.locator("#run-chooser input").click()
    expect(page.get_by_role("option", name="newcomer")).to_be_visible()
    page.locator("#run-chooser input").blur()
    expect(page.locator("#run-chooser input")).to_have_value("MyModule")
    make_run(app.home, "latecomer")
    page.reload()
    expect(page.locator("#run-chooser input")).to_have_value("MyModule")
    choose(page, "latecomer")


def test_a_tick_stays_with_its_drawing_while_others_are_saved(page):
    name_classes(page, "star")
    for seed in range(13):
        if seed == 12:  # one more than is shown, so that every thumbnail moves along
            expect_classes(page, "star (12)")
            page.get_by_label("star, drawing 5").click()
            key = page.locator("#gallery :checked").get_attribute("value")
        draw(page, [[[100, 100], [200, 100 + 9 * seed]]])
        page.keyboard.press("Enter")
    page.get_by_text("Show all 13").click()
    expect(page.locator(".thumbnail")).to_have_count(13)
    expect(page.locator("#gallery :checked")).to_have_attribute("value", key)


def start_reading_a_picture(page):
    """Its request waits until `page.unroute_all()`."""
    page.route("**/mnist/picture", lambda route: None)
    with page.expect_request("**/mnist/picture"):
        upload(page, encode(picture("52")))


def test_a_picture_outlasts_the_list_of_models(visit, app):
    page = visit(app.url, hold_events)
    start_reading_a_picture(page)
    page.unroute_all()
    expect(page.locator("#answer")).to_have_text("52")


def test_a_picture_outlasts_a_change_of_model_or_distortion(page):
    start_reading_a_picture(page)
    choose(page, "QuickNet")
    open_section(page, "Break it")
    page.get_by_role("slider", name="Shift").fill("1")
    page.unroute_all()
    expect(page.locator("#answer")).to_have_text("52")


def test_new_ink_replaces_a_picture_on_its_way(page):
    start_reading_a_picture(page)
    draw(page, strokes("7"))
    choose(page, "QuickNet")
    page.unroute_all()
    expect(page.locator(".result")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#answer")).to_have_text("7")


def test_an_older_reply_does_not_take_away_new_classes(page):
    held = []

    def hold_the_first(route):
        is_teaching = '"isTeaching":true' in (route.request.post_data or "")
        return held.append(route) if is_teaching and not held else route.continue_()

    page.route("**/gradio_api/run/**", hold_the_first)
    with page.expect_request(lambda request: '"isTeaching":true' in (request.post_data or "")):
        open_section(page, "Teach it")
    name_classes(page, "star, heart")
    held[0].continue_()
    expect_classes(page, "star (0)", "heart (0)")
    draw(page, symbol("star"))
    page.keyboard.press("Enter")
    expect_classes(page, "star (1)", "heart (0)")


def test_an_older_reply_does_not_bring_back_a_drawing(page):
    held = []

    def hold_the_first_reply(route):
        if held or '"isTeaching":true' not in route.request.post_data:
            return route.continue_()
        held.append((route, route.fetch()))
        page.evaluate("window.isHeld = true")

    name_classes(page, "star")
    expect_classes(page, "star (0)")
    page.evaluate(
        """() => new MutationObserver(() => { window.seen ||= gallery.querySelector("input"); })
            .observe(gallery, { childList: true, subtree: true })"""
    )
    page.route("**/gradio_api/run/**", hold_the_first_reply)
    draw(page, symbol("star"))
    page.keyboard.press("Enter")
    page.wait_for_function("window.isHeld")
    page.click("#take-back-button")
    name_classes(page, "heart")
    held[0][0].fulfill(response=held[0][1])
    expect(page.locator("#gallery")).to_contain_text("heart")
    assert not page.evaluate("window.seen")


def test_one_collections_classes_are_never_offered_for_another(page, app):
    draw(page, strokes("2"))
    expect_answer(page, "2")
    page.keyboard.press("6")
    page.keyboard.press("Enter")
    press(page, "See saved")
    expect_classes(page, "6 (1)")
    hold_events(page)
    open_section(page, "Read")
    open_section(page, "Teach it")
    expect(page.locator("#draw .hint")).to_have_text("First name what you will draw")
    expect(page.locator("#classes label")).to_be_hidden()
    expect(page.locator("#gallery input")).to_be_hidden()
    press(page, "Save drawing")
    expect(page.locator("#saved")).to_have_text("First name the classes.")
    assert not saved(app, "my-drawings")


def test_a_class_that_the_reply_does_not_list_is_not_chosen(page):
    name_classes(page, "star")
    expect_classes(page, "star (0)")
    from_before_another_tab_named_it = """async () => {
        const { teacher } = await mnistDraw;
        return teacher.shown({ ...teacher.listed, labels: [] });
    }"""
    assert page.evaluate(from_before_another_tab_named_it) is None


def test_the_layers_of_an_older_drawing_are_never_shown(page):
    open_section(page, "Look inside")
    page.evaluate(
        """() => new MutationObserver(() => { window.seen += exhibits.textContent; })
            .observe(exhibits, { childList: true, subtree: true })"""
    )
    page.route("**/mnist/inside", lambda route: None)
    with page.expect_request("**/mnist/inside"):
        page.click("#sample-button")
    page.click("#sample-button")
    expect(page.locator("#answer")).to_have_text("3")
    page.unroute_all()
    expect(page.locator(".evidence h4")).to_have_text("Pixels for 3")
    assert "Pixels for 7" not in page.evaluate("seen")


def test_the_gallery_never_shows_a_collection_that_was_left(page):
    def open_collection(name):
        page.locator("#collection-chooser input").fill(name)
        page.keyboard.press("Enter")

    open_section(page, "Teach it")
    expect(page.locator("#collection-chooser input")).to_have_value("my-drawings")
    name_classes(page, "star")
    expect(page.locator("#gallery h4")).to_have_text("star")
    open_collection("empty")
    expect(page.locator("#gallery h4")).to_have_count(0)
    page.evaluate(
        """() => new MutationObserver(() => { window.seen += gallery.textContent; })
            .observe(gallery, { childList: true, subtree: true })"""
    )
    hold_events(page)
    with page.expect_request(lambda request: '"my-drawings"' in (request.post_data or "")):
        open_collection("my-drawings")
    with page.expect_response("**/mnist/collect"):
        open_collection("other")
    page.unroute_all()
    name_classes(page, "moon")
    expect(page.locator("#gallery h4")).to_have_text("moon")
    assert "star" not in page.evaluate("seen")


def test_enter_straight_after_a_key_leaves_no_list_open(page):
    box = page.locator("#run-chooser input")
    box.fill("QuickNet")
    box.evaluate(
        """(box) => { for (const key of ["t", "Enter"])
            box.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })); }"""
    )
    expect(page.locator("#about span")).to_contain_text("QuickNet")
    expect(page.get_by_role("option")).to_have_count(0)


def test_an_event_that_fires_twice_at_once_gets_its_replies_in_order(page):
    def hold_the_first(route):
        if held or "isTeaching" not in route.request.post_data:
            return route.fallback()
        held.append(route)

    page.click("#sample-button")
    expect_answer(page, "7")
    page.keyboard.type("1\n")
    expect(page.locator("#fine-tune-button")).to_be_visible()  # for the corrections
    wait_for_news(page)
    held = []
    page.route("**/gradio_api/run/**", hold_the_first)
    page.evaluate("mnistDraw.then(({ teacher }) => [teacher.refresh(), teacher.refresh()])")
    wait_for_news(page)
    open_section(page, "Teach it")
    wait_for_news(page)
    held[0].continue_()
    wait_for_news(page)
    expect(page.locator("#fine-tune-button")).to_be_hidden()
