import re

import pytest
from playwright.sync_api import expect

from tests.support import draw, encode, picture, strokes, upload

pytestmark = pytest.mark.slow

SEND = """([type, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "a"));
    const event = type === "paste"
        ? new ClipboardEvent(type, {clipboardData: data, bubbles: true})
        : new DragEvent(type, {dataTransfer: data, bubbles: true});
    document.querySelector("#pad").dispatchEvent(event);
}"""
COUNT_CAMERAS = """
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.cameras = [];
    navigator.mediaDevices.getUserMedia = async (wanted) => {
        const stream = await ask(wanted);
        cameras.push(stream);
        return stream;
    };
    null
"""


def test_a_picture_by_file_paste_or_drop_and_undo(page):
    answer = page.locator("#answer")
    upload(page, encode(picture("20 45"), "HEIF"))
    expect(answer).to_have_text("20 45")
    for way, text in (("paste", "5"), ("drop", "7")):
        page.evaluate(SEND, [way, list(encode(picture(text)))])
        expect(answer).to_have_text(text)
    page.click("#undo-button")
    expect(answer).to_have_text("5")
    upload(page, encode(picture("1", ink="white")))
    expect(page.locator(".remark")).to_have_text("No writing was found.")


def test_a_click_selects_a_digit_and_drawing_replaces_the_picture(page):
    upload(page, encode(picture("2045")))
    expect(page.locator(".bars .top")).to_have_text(re.compile("^5"))
    draw(page, [[[105, 140]]])
    expect(page.locator(".bars .top")).to_have_text(re.compile("^2"))
    expect(page.get_by_text("Drawing replaces the picture")).to_be_visible()
    draw(page, strokes("2"))
    expect(page.locator("#answer")).to_have_text("2")
    page.click("#undo-button")
    expect(page.locator("#answer")).to_have_text("2045")


def test_a_wrong_file_or_a_refused_camera_leaves_the_drawing(page):
    draw(page, strokes("2"))
    page.evaluate(SEND, ["drop", list(b"some words")])
    expect(page.locator(".remark")).to_contain_text("not a picture")
    page.evaluate("navigator.mediaDevices.getUserMedia = () => Promise.reject(); null")
    page.click("#camera-button")
    expect(page.locator(".remark")).to_contain_text("camera is not available")
    expect(page.locator("#answer")).to_have_text("2")
    expect(page.locator("#pad")).to_have_attribute("data-holds", "strokes")


def test_a_busy_server_is_asked_again(page):
    page.route("**/mnist/picture", lambda route: route.fulfill(status=429), times=1)
    upload(page, encode(picture("5")))
    expect(page.locator("#answer")).to_have_text("5")


def test_the_camera_fits_the_screen_and_is_off_after_a_double_click(page):
    page.evaluate(COUNT_CAMERAS)
    for width, height in ((1366, 650), (1920, 950), (800, 390)):
        page.set_viewport_size({"width": width, "height": height})
        page.dblclick("#camera-button")
        page.wait_for_function("document.querySelector('video').videoWidth")
        expect(page.get_by_role("button", name="Cancel")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Cancel").click()
        page.wait_for_function("cameras.every((stream) => !stream.active)")
    assert page.evaluate("cameras.length") == 3

    page.click("#camera-button")
    page.wait_for_function("cameras.length === 4 && document.querySelector('video').videoWidth")
    with page.expect_response("**/mnist/picture") as photo:
        page.get_by_text("Take photo").click()
    assert photo.value.ok
