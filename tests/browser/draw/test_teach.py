import re

import pytest
from playwright.sync_api import expect

from tests.browser.draw.using import (
    choose,
    expect_classes,
    listed,
    name_classes,
    open_section,
    saved,
)
from tests.support import draw, strokes
from tests.ui.draw.handmade import symbol

pytestmark = pytest.mark.slow


def asked_to_train(page, button):
    page.evaluate("async () => { (await mnistApp).details.setup = null; }")
    page.click(button)
    while not (asked := page.evaluate("async () => (await mnistApp).details.setup")):
        page.wait_for_timeout(50)
    assert asked["start"]
    return asked["setup"]


def teach(page, label, *seeds):
    page.locator("#classes").get_by_role("radio", name=label).click()
    expect(page.locator("#draw .hint")).to_contain_text(label)
    for seed in seeds:
        draw(page, symbol("star", seed))
        page.keyboard.press("Enter")


def test_a_correction_is_proposed_then_saved_and_can_be_taken_back_or_seen(page, app):
    status = page.locator("#saved")
    draw(page, strokes("21"))
    expect(page.locator("#answer")).to_have_text("21")
    expect(page.locator("#fine-tune-button")).to_be_hidden()
    page.keyboard.press("4")
    page.keyboard.press("Enter")
    expect(status).to_have_text("Saved as 4. “corrections” has 1 drawing.")
    page.locator(".bars").get_by_role("button", name="7").dblclick()
    assert saved(app, "corrections")[0]["label"] == "4"
    page.get_by_role("button", name="Save as 7").click()
    expect(status).to_have_text("Saved as 7. “corrections” has 1 drawing.")
    [drawing] = saved(app, "corrections")
    assert drawing["label"] == "7" and min(x for x, _ in drawing["strokes"][0]) > 160

    page.locator("#answer button").first.click()
    page.click("#take-back-button")
    expect(status).to_have_text("Taken back.")
    assert saved(app, "corrections")[0]["label"] == "4"

    page.reload()
    expect(page.locator("#fine-tune-button")).to_be_visible()
    page.get_by_role("button", name="See saved").click()
    expect_classes(page, "4 (1)")
    page.get_by_role("button", name="Delete class").click()
    expect(page.locator("#fine-tune-button")).to_be_hidden()


def test_no_slip_saves_a_correction(visit, app, page):
    draw(page, strokes("2"))
    expect(page.locator("#answer")).to_have_text("2")
    open_section(page, "Break it")
    page.get_by_role("spinbutton", name="Rotation").press_sequentially("45\n")
    page.get_by_role("slider", name="Rotation").press_sequentially("45\n")
    open_section(page, "Read")

    page.route("**/mnist/strokes", lambda route: None)
    draw(page, strokes("1", left=180))
    page.keyboard.type("7\n")
    expect(page.locator("#saved")).to_contain_text("Wait for the answer")
    draw(page, strokes("4", left=330))
    page.unroute_all()
    expect(page.locator("#answer")).to_have_text("214")
    page.keyboard.press("Enter")
    page.click("#save-button")
    expect(page.locator("#saved")).to_have_text("First choose the right bar.")

    screen = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    phone = listed(visit(app.url, **screen))
    phone.tap("#sample-button")
    phone.locator(".bars").get_by_role("button", name="3").tap()
    expect(phone.get_by_role("button", name="Save as 3")).to_be_in_viewport(ratio=1)
    expect(phone.locator("#saved")).to_be_in_viewport(ratio=1)
    assert saved(app, "corrections") == []
    name_classes(phone, "star")
    assert not re.search("[Cc]lick|[Pp]ress|Enter", phone.locator("#draw").inner_text())


def test_relabel_delete_take_back_download_and_upload(page, app):
    name_classes(page, "<b>a</b>, b")
    teach(page, "<b>a</b>", 0, 1, 2)
    expect_classes(page, "<b>a</b> (3)", "b (0)")
    page.click("#teach-train-button")
    expect(page.locator("#saved")).to_contain_text("“b” has no drawings yet")

    page.get_by_label("<b>a</b>, drawing 1").click()
    choose(page, "b", "#move-to")
    expect_classes(page, "<b>a</b> (2)", "b (1)")
    expect(page.locator("#gallery :checked")).to_have_count(0)
    page.get_by_label("b, drawing 1").press("Space")
    page.keyboard.press("Delete")
    expect_classes(page, "<b>a</b> (2)", "b (0)")
    page.dblclick("#take-back-button", delay=100)
    expect_classes(page, "<b>a</b> (2)", "b (1)")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "my-drawings.jsonl"
    page.get_by_text("Delete collection").click()
    expect_classes(page)
    page.locator("#collection-chooser input").fill("pooled")
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_have_text("")
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Upload drawings").click()
    chooser.value.set_files([download.value.path()] * 2)
    expect(page.locator("#saved")).to_contain_text("Added 3 drawings, and had 3 already.")
    assert sorted(drawing["label"] for drawing in saved(app, "pooled")) == ["<b>a</b>"] * 2 + ["b"]


def test_a_drawing_that_was_not_saved_comes_back(page):
    name_classes(page, "star")
    page.route("**/mnist/collect", lambda route: route.abort(), times=1)
    teach(page, "star", 0)
    expect(page.locator("#saved")).to_contain_text("cannot be reached")
    page.evaluate("async () => (await mnistApp).trigger('runs')")
    expect(page.locator("#saved")).to_have_text("")
    page.click("#save-button")
    expect_classes(page, "star (1)")


def test_a_class_goes_in_one_step_with_its_warning_and_a_new_model_lacks_it(page, app):
    name_classes(page, "7, star, gone, empty")
    for seed, label in enumerate(["7", "star", "gone"]):
        teach(page, label, seed)
    page.get_by_role("button", name="Delete class").click()
    expect_classes(page, "7 (1)", "star (1)", "empty (0)")
    page.click("#teach-train-button")
    expect(page.locator("#saved")).to_contain_text("“empty” has no drawings")
    teach(page, "empty")
    page.get_by_role("button", name="Delete class").click()
    expect(page.locator("#saved")).to_have_text("Deleted the class “empty”.")
    assert [drawing["label"] for drawing in saved(app, "my-drawings")] == ["7", "star"]

    data = "collection:my-drawings"
    expect(page.locator("#teach-train-button")).to_have_text("Train a new model on only these")
    assert asked_to_train(page, "#teach-train-button") == {"model": "QuickNet", "data": data}


def test_a_symbol_among_digits_fine_tunes_the_model_that_knows_the_digits(page):
    name_classes(page, "7, star")
    teach(page, "star", 0)
    expect_classes(page, "7 (0)", "star (1)")
    expect(page.locator("#fine-tune-button")).to_be_hidden()
    teach(page, "7")
    draw(page, strokes("72"))
    page.click("#undo-button")
    page.keyboard.press("Enter")  # saves, and does not press Undo again
    asked = asked_to_train(page, "#fine-tune-button")
    assert asked == {"from": "DigitNet", "data": "collection:my-drawings"}
