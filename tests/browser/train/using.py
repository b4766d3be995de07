"""What a person does in the Train tab."""

import contextlib

from playwright.sync_api import expect

from tests.browser.test_train import editor, field

PHONE = {"width": 390, "height": 844}


def text_in(page):
    return "\n".join(editor(page).locator(".cm-line").all_text_contents())


def type_at(page, line, keys):
    """Type at the end of the line that holds the words `line`."""
    editor(page).locator(".cm-line", has_text=line).first.click()
    page.keyboard.press("End")
    page.keyboard.type(keys)


def train(page, name):
    """For one epoch. `name` is the one that the run will get."""
    field(page, "Epochs").fill("1")
    page.click("#train-button")
    expect(page.locator("#run-heading")).to_contain_text(f"{name}", timeout=120_000)
    expect(page.locator("#test-accuracy")).to_be_visible(timeout=120_000)


@contextlib.contextmanager
def held_replies(page, words):
    """Requests to Gradio that hold `words` wait until the block ends."""
    held = []

    def hold(route):
        if words in route.request.post_data:
            held.append(route)
            page.evaluate("window.isHeld = true")
        else:
            route.continue_()

    page.evaluate("window.isHeld = false")
    page.route("**/gradio_api/run/**", hold)
    yield lambda: page.wait_for_function("window.isHeld")
    page.unroute("**/gradio_api/run/**")  # which lets the held requests go on
    assert held
