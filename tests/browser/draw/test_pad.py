import re

import pytest
from playwright.sync_api import expect

from tests.browser.draw.using import choose, expect_answer, listed, open_section
from tests.reading.writing import write
from tests.support import draw, strokes

pytestmark = pytest.mark.slow

IS_INK_JUST_ABOVE_THE_EDGE = """(canvas) => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const lowest = data.findLastIndex(Boolean) / data.length;
    return 0.9 < lowest && lowest < 0.995;
}"""


def answer_with(page, change):
    """Let the server read each drawing, and then change its answer."""

    def respond(route):
        reading = route.fetch().json()
        change(reading)
        route.fulfill(json=reading)

    page.route("**/mnist/strokes", respond)


def test_undo_brings_back_a_stroke_and_whatever_was_cleared_or_replaced(page):
    answer = page.locator("#answer")
    draw(page, strokes("51"))
    expect(answer).to_have_text("51")
    for button, text in [("clear", ""), ("undo", "51"), ("sample", "7"), ("undo", "51")]:
        page.click(f"#{button}-button")
        expect(answer).to_have_text(text)
    page.click("#undo-button")
    expect(answer).to_have_text("5")
    expect(page.locator(".bars .top")).to_have_text(re.compile(r"^59\d\.\d%"))


def test_it_answers_before_the_pen_lifts(page):
    draw(page, strokes("2"), lift=False)
    expect(page.locator("#answer")).to_have_text("2")


def test_a_slow_answer_shows_waiting_and_never_replaces_a_newer_state(page):
    page.click("#sample-button")
    expect(page.locator("#answer")).to_have_text("7")
    page.route("**/mnist/strokes", lambda route: None)
    with page.expect_request("**/mnist/strokes"):
        page.click("#sample-button")
    expect(page.get_by_text("Reading…")).to_be_visible()
    with page.expect_event("requestfailed"):
        page.click("#clear-button")
    expect(page.get_by_text("Reading…")).to_be_hidden()
    expect(page.locator(".verdict")).to_have_text("The answer appears as you draw.")


def test_the_samples_cover_every_digit(page):
    for digit in "7342905168":
        page.locator("#sample-button").press("Enter")
        expect(page.locator("#answer")).to_have_text(digit)


def test_each_digit_of_a_number_can_be_selected(page):
    draw(page, strokes("2047"))
    expect(page.locator("#answer")).to_have_text("2047")
    page.locator("#answer button").nth(2).press("Enter")
    expect(page.locator(".bars .top")).to_have_text(re.compile("^4"))


def test_marks_lines_unread_ink_and_one_doubtful_digit_are_all_shown(page):
    def change(reading):
        if len(reading["digits"]) == 3:
            for digit, at in zip(reading["digits"], (1, 3, 5), strict=True):
                digit.update(at=at, unsure=at == 3)
            reading.update(lines=["-2.0", "5"], unsure=True, unread=[[500, 50, 580, 200]])

    answer_with(page, change)
    draw(page, strokes("205"))
    expect(page.locator("#answer .doubtful")).to_have_text("0")
    assert page.locator("#answer").inner_text() == "-2.0\n5"
    expect(page.locator(".remark")).to_have_text(re.compile("marked digit.*was not read"))
    page.unroute_all(behavior="wait")


def test_the_answer_stays_on_one_line_and_the_tab_on_one_screen(page):
    draw(page, strokes("2045"))
    expect(page.locator("#answer")).to_have_text("2045")
    for width in (320, 390, 768, 830, 900, 1366):
        page.set_viewport_size({"width": width, "height": 650})
        tops = page.locator("#answer .digit").evaluate_all("all => all.map(d => d.offsetTop)")
        assert len(set(tops)) == 1, width
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator("#save-button")).to_be_in_viewport(ratio=1)


def test_touch_on_a_phone_and_turning_it(visit, app):
    page = visit(app.url, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    listed(page).evaluate(
        "addEventListener('touchmove', (e) => (window.claimed = e.defaultPrevented))"
    )
    canvas, device = page.locator("#pad canvas"), page.context.new_cdp_session(page)
    box = canvas.bounding_box()
    for stroke in strokes("4", top=box["height"] - 175):
        for index, (x, y) in enumerate(stroke):
            touch = {"touchPoints": [{"x": box["x"] + x, "y": box["y"] + y}]}
            kind = "touchMove" if index else "touchStart"
            device.send("Input.dispatchTouchEvent", {"type": kind, **touch})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect_answer(page, "4")
    assert page.evaluate("[scrollY, claimed]") == [0, True]

    page.set_viewport_size({"width": 800, "height": 390})
    page.wait_for_function("document.querySelector('#pad canvas').width > 700")
    page.wait_for_function(IS_INK_JUST_ABOVE_THE_EDGE, arg=canvas.element_handle())


def test_bars_and_samples_follow_the_runs_classes(page):
    choose(page, "photos")
    expect(page.locator(".caution")).to_contain_text("never seen a drawing")
    page.click("#sample-button")
    expect(page.locator(".remark")).to_have_text(re.compile(r"true class is <img.*>\d*[13579]\."))
    expect(page.locator(".bars li")).to_have_count(10)
    expect(page.locator(".bars li").first).to_have_class("top")
    expect(page.locator("#answer")).to_contain_text("<img src=x")
    expect(page.locator("#draw img")).to_have_count(0)


def test_a_link_chooses_a_run_and_opens_a_section(page, app):
    page.goto(f"{app.url}/?run=unfinished&open=inside")
    expect(page.locator("#run-chooser input")).to_have_value("unfinished")
    expect(page.locator(".caution")).to_contain_text("This run is unfinished")
    expect(page.locator("#exhibits")).to_be_visible()
    page.goto(f'{app.url}/?run=<b>gone&open="]')
    expect(page.locator(".caution")).to_contain_text("no run named “<b>gone”, so this is DigitNet")


def test_requests_keep_a_private_spaces_signature(page, app):
    page.goto(f"{app.url}/?__sign=secret")
    with page.expect_request("**/mnist/strokes?__sign=secret"):
        page.click("#sample-button")


def test_a_tap_in_or_on_a_digit_selects_it_and_a_point_stays_a_point(page):
    answer, top = page.locator("#answer"), page.locator(".bars .top")
    draw(page, strokes("2074"))
    expect(answer).to_have_text("2074")
    for tap, digit in [([209, 130], "0"), ([340, 52], "7")]:
        draw(page, [[tap]])
        expect(top).to_have_text(re.compile(f"^{digit}"))
        expect(answer).to_have_text("2074")
    draw(page, [[[386, 208]]])  # under the arm of the 7, so within its box
    expect(answer).to_have_text("207.4")


def test_a_reload_keeps_the_ink_the_model_and_the_section(page):
    choose(page, "QuickNet")
    open_section(page, "Compare")
    draw(page, strokes("20"))
    listed(page).reload()
    expect(page.locator("#answer")).to_have_text("20")
    expect(page.locator("#run-chooser input")).to_have_value("QuickNet")
    expect(page.get_by_role("radio", name="Compare")).to_be_checked()
    expect(page.locator("#cards li").first).to_contain_text("QuickNet20")


def test_an_outage_is_forgotten_once_the_server_is_back(page):
    page.route("**/mnist/strokes", lambda route: route.abort())
    page.click("#sample-button")
    expect(page.locator(".remark")).to_contain_text("cannot be reached")
    page.unroute_all()
    page.evaluate("async () => (await mnistApp).trigger('runs')")
    expect(page.locator(".verdict")).to_have_text("7")


def test_draw_with_chooses_the_run_and_leaves_teach_it(page):
    open_section(page, "Teach it")
    page.evaluate("async () => (await mnistApp).trigger('draw', 'MyModule')")
    expect(page.locator("#run-chooser input")).to_have_value("MyModule")
    expect(page.get_by_role("radio", name="Read")).to_be_checked()


def test_seven_tabs_all_answer(page, app):
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto(app.url)
    for tab in [page, *tabs]:
        listed(tab).click("#sample-button")
        expect(tab.locator("#answer")).to_have_text("7")


def test_it_says_what_its_model_is_and_leads_to_train(page):
    choose(page, "MyModule")
    expect(page.locator("#about")).to_contain_text(re.compile(r"MyModule, trained on MNIST: 9\d"))
    page.get_by_role("button", name="Train your own").click()
    expect(page.locator("#train-button")).to_be_visible()


def test_a_finger_just_beside_a_digit_selects_it(visit, app):
    page = visit(app.url, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    drawing = write("-2.14")
    draw(page, drawing)
    expect(page.locator("#answer")).to_have_text("-2.14")
    box = page.locator("#pad canvas").bounding_box()
    scale, (x, top), (_, foot) = box["width"] / 600, *drawing[3][1:]
    page.touchscreen.tap(box["x"] + x * scale - 10, box["y"] + (top + 0.55 * (foot - top)) * scale)
    expect(page.locator(".bars .top")).to_have_text(re.compile("^1"))
    expect(page.locator("#answer")).to_have_text("-2.14")


def test_on_a_phone_the_line_about_the_model_is_whole(page):
    page.set_viewport_size({"width": 390, "height": 844})
    about = page.locator("#about span")
    expect(about).to_contain_text("test images")
    is_whole = "(it) => it.scrollHeight <= it.clientHeight && it.scrollWidth <= it.clientWidth"
    assert about.evaluate(is_whole)
