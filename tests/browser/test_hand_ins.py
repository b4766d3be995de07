"""A class: the students' form, and the teacher's tab."""

import csv
import re
import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from mnist_app.hosting.hand_in import SLIP, Slip
from mnist_app.runs.shelf import shipped
from tests.support import draw, open_tab, press, server, strokes

pytestmark = pytest.mark.slow

MARKUP = "=<img src=x onerror=alert(1)>"
TINY = "?model=MyModule&epochs=1&train_size=200"
SCREEN = {"width": 1366, "height": 768}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """33 students have handed in before this server started, and one's weights are damaged."""
    home, runs = tmp_path_factory.mktemp("home"), list(shipped().values())
    for number in range(33):
        folder = shutil.copytree(runs[number % len(runs)], home / f"class/Student-{number:02}")
        student, now = f"Student {number:02}", datetime.now(UTC)
        slip = Slip(student=student, note=MARKUP, handed_in=now, visitor="", run_id="")
        (folder / SLIP).write_text(slip.model_dump_json())
        record = folder / "run.json"
        record.write_text(re.sub(r'"id": ?"\w+"', f'"id":"{number}"', record.read_text()))
    (home / "class/Student-07/weights.safetensors").write_bytes(b"")
    with server(home, "--public", "--hand-in", home / "class") as app:
        app.folder, app.teachers = home / "class", app.stdout.readline().split()[-1]
        yield app


def teachers_page(visit, app):
    page = visit(app.url, viewport=SCREEN)
    page.goto(app.teachers)
    expect(page.locator("#class-plot li", has_text="Student 32")).to_be_visible()
    return page


def expect_a_students_page(page):
    open_tab(page, "Train")
    expect(page.get_by_role("button", name="Hand in", exact=True)).to_be_visible()
    page.locator("#shown-runs input").focus()
    expect(page.get_by_role("tab", name="Hand-ins")).to_have_count(0)
    assert "Student" not in page.locator("body").text_content()


def test_the_teacher_reads_the_class_and_draws_for_a_run(visit, app):
    page = teachers_page(visit, app)
    cards = page.locator("#class-plot li", has_text="Student ")
    expect(cards).to_have_count(33)
    expect(cards.nth(0)).to_contain_text("% on 10,000 test images; data: MNIST")
    expect(cards.nth(7)).to_contain_text("damaged")
    expect(page.locator("#hand-ins")).to_contain_text(MARKUP)
    with page.expect_download() as download:
        press(page, "Download the hand-ins as CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    scores = {row["Student"]: (row["Test images"], row["Data"], row["Note"]) for row in rows}
    assert scores["Student 32"] == ("10000", "MNIST", "'" + MARKUP)

    page.reload()
    press(page, "Details: Student-02")
    expect(page.locator("#status")).to_contain_text("Student-02 trained")
    open_tab(page, "Hand-ins")
    press(page, "Draw: Student-01")
    expect(page.locator("#run-chooser input")).to_have_value("Student-01")
    draw(page, strokes("0"))
    expect(page.locator("#answer")).to_contain_text("0")


def test_the_students_address_shows_nothing_of_the_class_in_the_teachers_browser(visit, app):
    page = teachers_page(visit, app)
    press(page, "Details: Student-02")
    expect(page.locator("#status")).to_contain_text("Student-02 trained")
    projected = page.context.new_page()
    projected.goto(app.url)
    expect_a_students_page(projected)

    open_tab(page, "Hand-ins")
    with page.expect_navigation():
        press(page, "Sign out")
    expect_a_students_page(page)
    kept = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert app.teachers.partition("?key=")[2] not in kept


def test_a_student_chooses_a_run_of_a_series_and_the_receipt_goes_with_it(visit, app):
    page = visit(app.url, query=f"{TINY}&vary=lr&values=0.1,0.01", viewport=SCREEN)
    chooser, receipt = page.get_by_label("Run to hand in"), page.locator("#hand-in-status")
    expect(page.locator("#hand-in")).to_contain_text("any drawings that it learnt from")
    press(page, "Hand in")
    expect(page.locator("#refusal")).to_contain_text("Train a run first")

    page.click("#train-button")
    expect(chooser).to_have_value(re.compile("MyModule-2: "), timeout=120_000)
    chooser.click()
    page.get_by_role("option", name="MyModule-1: ").click()
    page.get_by_label("Your name").press_sequentially("Ada")
    press(page, "Hand in")
    expect(receipt).to_have_text("Handed in: MyModule-1 is with your teacher.")
    assert [folder.name for folder in app.folder.glob("Ada*")] == ["Ada-MyModule-1-1"]

    page.locator("#differences button", has_text="MyModule-1").click()
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("#status")).to_contain_text("MyModule-1 trained")
    press(page, "Delete")
    expect(receipt).to_have_text("")
    page.goto(app.url + TINY)
    page.click("#train-button")
    expect(chooser).to_have_value(re.compile("MyModule-1: "), timeout=120_000)
    expect(receipt).to_have_text("")
