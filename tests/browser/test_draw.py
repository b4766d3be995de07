import re

import pytest
from playwright.sync_api import expect

from tests.support import choose, draw, encode, open_tab, picture, server, strokes


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with server(tmp_path_factory.mktemp("home")) as process:
        yield process.url


def test_draw_undo_switch_tabs_and_clear(visit, url):
    page = visit(url)
    answer = page.locator("#answer")
    expect(answer).to_have_text("")
    draw(page, strokes("71"))
    expect(answer).to_have_text("71")
    page.click("#undo-button")
    expect(answer).to_have_text("7")
    expect(page.locator(".bars .top")).to_have_text(re.compile(r"^79\d\.\d%"))
    open_tab(page, "Train")
    open_tab(page, "Draw")
    draw(page, strokes("2", left=250))
    expect(answer).to_have_text("72")
    page.click("#clear-button")
    expect(answer).to_have_text("")
    expect(page.locator(".bars .top")).to_have_count(0)


def test_it_answers_before_the_pen_lifts(visit, url):
    page = visit(url)
    draw(page, strokes("2"), lift=False)
    expect(page.locator("#answer")).to_have_text("2")


def test_a_late_answer_never_replaces_a_newer_state(visit, url):
    page, held = visit(url), []
    page.route("**/mnist/strokes", lambda route: held.append(route))
    with page.expect_request("**/mnist/strokes"):
        page.click("#sample-button")
    page.click("#clear-button")
    with page.expect_request_finished():
        held[0].continue_()
    page.wait_for_timeout(300)
    expect(page.locator("#answer")).to_have_text("")


def test_the_samples_cover_every_digit(visit, url):
    page = visit(url)
    for digit in "7342905168":
        page.locator("#sample-button").press("Enter")
        expect(page.locator("#answer")).to_have_text(digit)


def test_each_digit_of_a_number_can_be_selected(visit, url):
    page = visit(url)
    draw(page, strokes("2047"))
    expect(page.locator("#answer")).to_have_text("2047")
    page.locator(".digits button").nth(2).click()
    expect(page.locator(".bars .top")).to_have_text(re.compile("^4"))


def test_a_tap_is_unsure_and_keeps_its_bars(visit, url):
    page = visit(url)
    draw(page, [[[100, 100]]])
    expect(page.locator("#answer")).to_have_text("Not sure this is a digit")
    expect(page.locator(".bars .top")).to_have_count(1)


def test_touch_on_a_phone(visit, url):
    page = visit(url, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    box, device = page.locator("#pad canvas").bounding_box(), page.context.new_cdp_session(page)
    for stroke in strokes("4"):
        for index, (x, y) in enumerate(stroke):
            touch = {"touchPoints": [{"x": box["x"] + x, "y": box["y"] + y}]}
            device.send(
                "Input.dispatchTouchEvent",
                {"type": "touchMove" if index else "touchStart", **touch},
            )
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#answer")).to_have_text("4")
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 390]


def test_pictures_by_file_paste_and_camera(visit, url):
    page = visit(url)

    def upload(data):
        page.set_input_files("input[type=file]", {"name": "a", "mimeType": "", "buffer": data})

    upload(encode(picture("20 45"), "HEIF"))
    expect(page.locator("#answer")).to_have_text("20 45")
    upload(b"no picture")
    expect(page.locator(".remark")).to_contain_text("not a picture")
    expect(page.locator("#answer")).to_have_text("")
    upload(encode(picture("1", ink="white")))
    expect(page.locator(".remark")).to_contain_text("No ink was found")

    paste = """(bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "a.png"));
        document.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
    }"""
    page.evaluate(paste, list(encode(picture("5"))))
    expect(page.locator("#answer")).to_have_text("5")

    page.click("#camera-button")
    page.wait_for_function("document.querySelector('video').videoWidth")
    with page.expect_response("**/mnist/picture") as photo:
        page.get_by_text("Take photo").click()
    assert photo.value.ok


def test_panels_cost_nothing_until_opened_and_follow_the_drawing(visit, url):
    page, asked = visit(url), []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    draw(page, strokes("2"))
    expect(page.locator("#answer")).to_have_text("2")
    assert not {"inside", "compare"} & set(asked)

    page.get_by_text("Compare models").click()
    expect(page.locator("#compare-panel b")).to_have_text(["2"] * 5)
    page.get_by_text("Look inside").click()
    expect(page.locator("#inside-panel")).to_contain_text("Pixels for 2")
    choose(page, "Model", "MyModule")
    expect(page.locator("#inside-panel")).to_contain_text("fc1 (Linear) · 20")
    page.click("#clear-button")
    expect(page.locator("#inside-panel")).to_have_text("Draw a digit first.")
