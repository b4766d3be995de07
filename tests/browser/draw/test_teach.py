import re

import pytest
from playwright.sync_api import expect

from tests.browser.draw.using import (
    choose,
    expect_answer,
    expect_classes,
    expect_refusal,
    listed,
    name_classes,
    open_section,
    saved,
    settled,
)
from tests.support import come_back, draw, press, strokes
from tests.ui.draw.handmade import make_run, symbol

pytestmark = pytest.mark.slow


def asked_to_train(page, button):
    page.evaluate("async () => { (window.details = (await mnistApp).details).setup = null; }")
    page.click(button)
    asked = page.wait_for_function("details.setup").json_value()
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
    expect_answer(page, "21")
    expect(page.locator("#fine-tune-button")).to_be_hidden()
    page.keyboard.press("4")
    page.keyboard.press("Enter")
    expect(status).to_have_text("Saved as 4. “corrections” has 1 drawing.")
    page.locator(".bars").get_by_role("button", name="7").dblclick()
    assert saved(app, "corrections")[0]["label"] == "4"
    page.get_by_role("button", name="Save as 7").click()
    expect(status).to_have_text("Moved this drawing from “4” to “7”.")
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
    expect_answer(page, "2")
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
    expect_answer(page, "214")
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
    expect_refusal(page, "“b” has no drawings yet")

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
    page.click("#take-back-button")
    expect_classes(page)


def test_a_drawing_that_was_not_saved_comes_back(page):
    name_classes(page, "star")
    page.route("**/mnist/collect", lambda route: route.abort(), times=1)
    teach(page, "star", 0)
    expect_refusal(page, "cannot be reached")
    expect(page.locator("#saved")).to_have_text("That was not saved as “star”.")
    page.click("#save-button")
    expect_classes(page, "star (1)")
    expect(page.locator("#saved")).to_have_text("Saved as “star”.")
    expect(page.locator("#refusal")).to_have_count(0)


def test_a_class_goes_in_one_step_with_its_warning_and_a_new_model_lacks_it(page, app):
    name_classes(page, "7, star, gone, empty")
    for seed, label in enumerate(["7", "star", "gone"]):
        teach(page, label, seed)
    page.get_by_role("button", name="Delete class").click()
    expect_classes(page, "7 (1)", "star (1)", "empty (0)")
    page.click("#teach-train-button")
    expect_refusal(page, "“empty” has no drawings")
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


def test_take_back_undoes_the_last_act_and_no_other_even_after_a_reload(page, app):
    name_classes(page, "star")
    teach(page, "star", 0, 1)
    name_classes(page, "empty")
    page.get_by_role("button", name="Delete class").click()
    expect_classes(page, "star (2)")
    page.get_by_label("star, drawing 1").click()
    choose(page, "star", "#move-to")
    expect(page.locator("#saved")).to_have_text("Moved 0 drawings to “star”.")
    listed(page).reload()
    for classes in (["star (2)"], ["star (2)", "empty (0)"], ["star (2)"], ["star (1)"]):
        listed(page).locator("#take-back-button").press("Enter")
        expect(page.locator("#saved")).to_have_text("Taken back.")
        expect_classes(page, *classes)
    assert len(saved(app, "my-drawings")) == 1


@pytest.mark.parametrize(
    ("button", "arrives", "count"),
    [("Save drawing", True, 2), ("Delete collection", True, 0), ("Save drawing", False, 1)],
)
def test_take_back_undoes_a_change_whose_reply_never_came(page, app, button, arrives, count):
    def lose_the_reply(route):
        if arrives:
            route.fetch()
        page.evaluate("window.isLost = true")

    name_classes(page, "star")
    teach(page, "star", 0)
    expect_classes(page, "star (1)")
    before = saved(app, "my-drawings")
    draw(page, symbol("star", 1))
    page.route("**/mnist/collect", lose_the_reply, times=1)
    press(page, button)
    page.wait_for_function("window.isLost")
    page.reload()
    expect_classes(listed(page), f"star ({count})")

    page.locator("#take-back-button").press("Enter")
    if arrives:
        expect(page.locator("#saved")).to_have_text("Taken back.")
    else:
        expect_refusal(page, "nothing was taken back")
    assert saved(app, "my-drawings") == before
    page.locator("#take-back-button").press("Enter")
    expect_classes(page, "star (0)")


def test_coming_back_shows_what_another_tab_has_saved(page, app, visit):
    name_classes(page, "star")
    teach(page, "star", 0)
    expect_classes(page, "star (1)")
    other = listed(visit(app.url, query=app.address.removeprefix(app.url)))
    open_section(other, "Teach it")
    teach(other, "star", 1)
    expect_classes(other, "star (2)")
    come_back(page)
    expect_classes(page, "star (2)")


def test_a_reload_keeps_each_tabs_collection_and_a_new_tab_gets_the_latest(page, app):
    def expect_collection(tab, name):
        open_section(listed(tab), "Teach it")
        expect(tab.locator("#collection-chooser input")).to_have_value(name)

    expect_collection(page, "my-drawings")
    other = page.context.new_page()
    other.goto(app.url)
    expect_collection(other, "my-drawings")
    other.locator("#collection-chooser input").fill("shapes")
    other.keyboard.press("Enter")
    other.wait_for_function("localStorage['mnist-app-collection']")
    other.reload()
    expect_collection(other, "shapes")
    other.close()

    page.reload()
    expect_collection(page, "my-drawings")
    new = page.context.new_page()
    new.goto(app.url)
    expect_collection(new, "shapes")


def test_see_saved_is_only_a_visit(page, app):
    page.click("#sample-button")
    expect_answer(page, "7")
    page.keyboard.type("1\n")
    page.get_by_role("button", name="See saved").click()
    expect_classes(page, "1 (1)")
    open_section(page, "Read")
    open_section(page, "Teach it")
    expect(page.locator("#collection-chooser input")).to_have_value("my-drawings")

    open_section(page, "Read")
    page.get_by_role("button", name="See saved").click()
    expect_classes(page, "1 (1)")
    name_classes(page, "moon")
    teach(page, "moon", 0)
    expect_classes(page, "moon (1)")
    assert [drawing["label"] for drawing in saved(app, "corrections")] == ["1"]

    page.evaluate("localStorage['mnist-app-collection'] = '\"corrections\"'")  # as 0.3.0 left it
    page.evaluate("sessionStorage.removeItem('mnist-app-collection')")
    page.reload()
    expect(page.locator("#collection-chooser input")).to_have_value("my-drawings")


def test_a_child_shows_the_corrections_of_its_parent(page, app):
    make_run(app.home, "symbols", classes=["a", "b"])
    make_run(app.home, "symbols-tuned", classes=["a", "b"], parent="symbols")
    page.goto(f"{app.url}/?run=symbols")
    draw(listed(page), symbol("star"))
    expect_answer(page, re.compile("[ab]"))
    page.keyboard.type("b\n")
    expect(page.locator("#saved")).to_contain_text("Saved as b. “corrections-a-b-")
    choose(page, "symbols-tuned")
    expect(page.locator("#saved")).to_contain_text("Wrong?")
    page.get_by_role("button", name="See saved").click()
    expect_classes(page, "b (1)")


def test_each_refusal_is_seen_on_a_phone_and_costs_nothing(page, app):
    page.set_viewport_size({"width": 390, "height": 844})
    open_section(page, "Teach it")
    page.get_by_role("button", name="Download").click()
    expect_refusal(page, "no drawings yet")
    page.get_by_role("button", name="Delete the chosen").click()
    expect_refusal(page, "First choose")
    page.click("#take-back-button")
    expect_refusal(page, "nothing to take back")
    page.locator("#class-names input").fill("x" * 41)
    page.keyboard.press("Enter")
    expect_refusal(page, "longer than 40")
    expect(page.locator("#class-names input")).to_have_value("x" * 41)
    page.locator("#take-back-button").press("Enter")
    expect_refusal(page, "nothing to take back")
    page.locator("#collection-chooser input").fill("Tom's shapes")
    page.keyboard.press("Enter")
    expect_refusal(page, "name is up to 80")
    expect(page.locator("#collection-chooser input")).to_have_value("my-drawings")
    name_classes(page, "star")
    expect(page.locator("#refusal")).to_have_count(0)
    teach(page, "star", 0)
    expect_classes(page, "star (1)")


def test_saving_a_drawing_again_says_that_it_has_moved(page):
    name_classes(page, "star, moon")
    teach(page, "star", 0)
    page.click("#undo-button")
    teach(page, "moon")
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_have_text("Moved this drawing from “star” to “moon”.")


def test_a_key_and_enter_correct_a_chosen_digit_and_no_message_outlasts_its_ink(page, app):
    status = page.locator("#saved")
    draw(page, strokes("21"))
    expect_answer(page, "21")
    page.locator("#answer button").first.click()
    page.keyboard.type("8\n")
    expect(status).to_contain_text("Saved as 8.")
    page.click("#clear-button")
    expect(status).to_contain_text("Wrong?")

    page.locator("#test-image input").press_sequentially("0\n")
    page.locator(".bars").get_by_role("button", name="3").click()
    expect(status).to_have_text("Only drawings can be corrected.")
    draw(page, strokes("2", left=200))
    expect_answer(page, "2")
    expect(status).to_contain_text("Wrong?")

    page.route("**/mnist/collect", lambda route: None)
    with page.expect_request("**/mnist/collect"):
        page.keyboard.type("5\n")
    page.click("#clear-button")
    page.unroute_all()
    settled(page)
    assert "Wrong?" in status.inner_text() and len(saved(app, "corrections")) == 2


def test_a_link_to_teach_it_opens_on_a_blank_pad(page, app):
    draw(page, symbol("star"))
    page.goto(f"{app.url}?open=teach")
    expect(page.locator("#draw")).to_have_attribute("data-section", "teach")
    expect(page.locator("#draw .hint")).to_be_visible()
