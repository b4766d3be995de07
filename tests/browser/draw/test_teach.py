import json

import pytest
from playwright.sync_api import expect

from tests.runs.making import OUTLINES
from tests.support import draw, strokes
from tests.ui.draw.handmade import symbol

pytestmark = pytest.mark.slow


def saved(app, name):
    lines = (app.home / "collections" / f"{name}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def name_classes(page, names):
    page.get_by_role("button", name="Teach it").click()
    expect(page.locator("#class-names")).to_be_focused()
    page.keyboard.type(f"{names}\n")
    expect(page.get_by_role("radio").first).to_be_focused()


def test_one_digit_of_a_number_is_corrected_by_key_or_click(page, app):
    status = page.locator(".correction")
    draw(page, strokes("21"))
    page.keyboard.press("4")  # before the answer has come
    expect(status).to_contain_text("Saved as 4. “corrections” has 1 drawing.")
    page.locator(".bars").get_by_role("button", name="7").dblclick()
    expect(status).to_contain_text("Saved as 7. “corrections” has 1 drawing.")
    [drawing] = saved(app, "corrections")
    assert drawing["label"] == "7" and min(x for x, _ in drawing["strokes"][0]) > 160
    status.get_by_text("Take back").click()
    expect(status).to_contain_text("Taken back.")
    assert saved(app, "corrections")[0]["label"] == "4"


def test_relabel_delete_take_back_download_and_upload(page, app):
    counts = page.locator(".class-list .count")
    name_classes(page, "<b>a</b>, b")
    for seed in range(3):
        draw(page, symbol("star", seed))
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
    expect(counts).to_have_text(["3", "0"])
    page.click("#teach-train-button")
    expect(page.locator(".teach-status")).to_contain_text("“b” has no drawings yet")

    page.get_by_label("<b>a</b>, drawing 1").click()
    page.select_option(".picked select", "b")
    expect(counts).to_have_text(["2", "1"])
    page.get_by_label("b, drawing 1").press("Space")
    page.keyboard.press("Delete")
    expect(counts).to_have_text(["2", "0"])
    page.locator(".teach-status").get_by_text("Take back").click()
    expect(counts).to_have_text(["2", "1"])

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "my-drawings.jsonl"
    page.get_by_text("Delete collection").click()
    expect(counts).to_have_count(0)
    page.select_option("#collection-chooser", label="New collection…")
    page.keyboard.type("pooled\n")
    expect(page.locator("#collection-chooser")).to_have_value("pooled")
    page.set_input_files("#drawings-file", [download.value.path()] * 2)
    expect(page.locator(".teach-status")).to_contain_text("Added 3 drawings, and had 3 already.")
    assert sorted(drawing["label"] for drawing in saved(app, "pooled")) == ["<b>a</b>"] * 2 + ["b"]


def test_a_drawing_that_was_not_saved_comes_back(page):
    name_classes(page, "star")
    page.route("**/mnist/collect", lambda route: route.abort(), times=1)
    draw(page, symbol("star"))
    page.keyboard.press("Enter")
    expect(page.locator(".teach-status")).to_contain_text("cannot be reached")
    page.click("#save-button")
    expect(page.locator(".class-list .count")).to_have_text(["1"])


def test_from_a_first_visit_to_a_model_of_three_symbols_and_its_fine_tuning(page, app):
    name_classes(page, ", ".join(OUTLINES))
    for name in OUTLINES:
        page.get_by_role("radio", name=name).click()
        for seed in range(5):
            draw(page, symbol(name, seed))
            page.keyboard.press("Enter")
    page.click("#teach-train-button")
    page.get_by_role("button", name="Draw with").click(timeout=300_000)
    expect(page.locator(".bars .name")).to_have_text(sorted(OUTLINES))
    for name in OUTLINES:
        page.click("#clear-button")
        draw(page, symbol(name, seed=9))
        expect(page.locator("#answer")).to_have_text(name)

    parent = page.input_value("#run-chooser")
    page.locator(".bars").get_by_role("button", name="house").click()
    page.click("#fine-tune-button")
    expect(page.locator("#run-chooser option").first).not_to_have_text(parent, timeout=300_000)
    child = page.locator("#run-chooser option").first.get_attribute("value")
    assert json.loads((app.home / "runs" / child / "run.json").read_text())["parent"] == parent


def test_a_collection_of_the_chosen_models_classes_fine_tunes_it(page):
    page.evaluate(
        "mnistApp.emit = (event, detail) => event === 'train' && (window.asked = detail); 0"
    )
    name_classes(page, "7")
    draw(page, strokes("72"))
    page.click("#undo-button")
    page.keyboard.press("Enter")  # saves, and does not press Undo again
    page.get_by_role("button", name="Fine-tune DigitNet").click()
    asked = page.wait_for_function("window.asked").json_value()
    assert asked == {"setup": {"from": "DigitNet", "data": "collection:my-drawings"}, "start": True}
