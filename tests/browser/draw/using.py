"""Work the Draw tab's controls as a person does."""

import json

from playwright.sync_api import expect

from tests.support import aim_at


def choose(page, option, dropdown="#run-chooser"):
    page.locator(f"{dropdown} input").click()
    aim_at(page, option).click()
    page.locator(f"{dropdown} input").blur()


def open_section(page, name):
    page.locator("#sections").get_by_role("radio", name=name).click()


def listed(page):
    expect(page.locator("#about span")).not_to_be_empty()
    return page


def expect_answer(page, text):
    """The final one: the same text may have come before the pen lifted."""
    expect(page.locator("#answer")).to_have_text(text)
    expect(page.locator(".result")).to_have_attribute("aria-busy", "false")


def settled(page):
    """Wait until Teach it's changes have all been answered."""
    page.evaluate("async () => { await (await mnistDraw).teacher.changes.settled; }")


def runs_changed(page):
    page.evaluate("async () => (await mnistApp).trigger('runs')")


def name_classes(page, names):
    open_section(page, "Teach it")
    page.locator("#class-names input").fill(names)
    page.keyboard.press("Enter")
    expect(page.locator("#draw .hint")).to_contain_text(names.split(",")[0])
    expect(page.locator("#class-names input")).to_have_value("")


def expect_classes(page, *classes):
    expect(page.locator("#classes label")).to_have_text(list(classes))


def saved(app, name):
    file = app.home / "collections" / f"{name}.jsonl"
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    return [json.loads(line) for line in lines]


def expect_refusal(page, words):
    expect(page.locator("#refusal")).to_contain_text(words)
    expect(page.locator("#refusal")).to_be_in_viewport(ratio=1)


def hold_events(page):
    """Gradio's events wait until `page.unroute_all()`."""
    page.route("**/gradio_api/run/**", lambda route: None)
