"""The editor, with real key presses."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_train import MY_MODULE, PASSED, editor, field, write
from tests.browser.train.using import held_replies, text_in, type_at
from tests.support import choose, open_tab

pytestmark = pytest.mark.slow


def undo(page, times):
    editor(page).click()
    for _ in range(times):
        page.keyboard.press("ControlOrMeta+z")


def saved(page, file="my_module.py"):
    expect(page.locator("#remark")).to_have_text(re.compile(rf"Saved as .*{file}"))


def test_undo_takes_back_only_what_was_typed_in_this_file(page, home):
    undo(page, 3)
    assert text_in(page) == MY_MODULE and not (home / "modules").exists()
    type_at(page, "super()", "  # mine")
    saved(page)
    mine = MY_MODULE.replace("__init__()", "__init__()  # mine")
    file = home / "modules/my_module.py"

    page.reload()
    expect(editor(page)).to_contain_text("# mine")
    undo(page, 3)
    assert text_in(page) == mine

    type_at(page, "# mine", "!")
    choose(page, "Model", "QuickNet")
    expect(editor(page)).to_contain_text("class QuickNet")
    undo(page, 3)
    expect(editor(page)).to_contain_text("class QuickNet")
    choose(page, "Model", "my_module.py")
    expect(editor(page)).to_contain_text("# mine!")
    undo(page, 5)
    expect(editor(page)).not_to_contain_text("# mine!")
    saved(page)
    assert text_in(page) == file.read_text() == mine

    file.write_text(MY_MODULE + "# from another editor")
    expect(editor(page)).to_contain_text("# from another editor")
    undo(page, 3)
    assert text_in(page) == file.read_text() == MY_MODULE + "# from another editor"
    assert list(home.glob("modules/*.py")) == [file]


def test_enter_tab_and_backspace_follow_four_spaces(page, home):
    type_at(page, "self.fc2 = ", "\nself.fc3 = nn.Linear(10, 10)\nif True:\npass\nelse:\npass\n")
    for key in ("Backspace", "a", "Enter", "Tab", "b"):
        page.keyboard.press(key)
    lines = text_in(page).splitlines()[12:19]
    assert [len(line) - len(line.lstrip()) for line in lines[:5]] == [8, 8, 12, 8, 12]
    assert [len(line) % 4 for line in lines[5:]] == [1, 1] and len(lines[6]) == len(lines[5]) + 4

    write(page, "class Net:\n  def __init__(self):\n    self.a = 1")  # as Colab writes it
    page.keyboard.type("\nself.b = 2")
    assert text_in(page).endswith("\n    self.b = 2")


def test_two_tabs_that_cannot_save_each_keep_their_own_text(page, app, home):
    type_at(page, "super()", "  # one")
    saved(page)
    page.route("**/gradio_api/**", lambda route: route.abort())
    page.keyboard.type(" offline")
    expect(page.locator("#remark")).to_contain_text("Not saved, but kept in this browser")

    other = page.context.new_page()
    other.goto(f"{app.url}/?model=NeuralNetwork")
    expect(editor(other)).to_contain_text("class NeuralNetwork")
    other.route("**/gradio_api/**", lambda route: route.abort())
    type_at(other, "super()", "  # two offline")
    expect(other.locator("#remark")).to_contain_text("Not saved")
    other.close()

    page.unroute("**/gradio_api/**")
    page.reload()
    expect(editor(page)).to_contain_text("# one offline")
    saved(page)
    choose(page, "Model", "NeuralNetwork")
    expect(editor(page)).to_contain_text("# two offline")
    saved(page, "neural_network.py")
    expect(field(page, "Model")).to_have_value("neural_network.py")
    assert "# one offline" in (home / "modules/my_module.py").read_text()
    assert "# two offline" in (home / "modules/neural_network.py").read_text()


def test_text_that_the_last_release_could_not_save_is_taken_up(page, home):
    source = {"model": "MyModule", "file": "my_module.py", "text": MY_MODULE, "canEdit": True}
    drafts = {"1-2-3-4": {"source": source, "text": MY_MODULE + "# from before"}}
    page.evaluate("(text) => localStorage.setItem('mnist-app-drafts', text)", json.dumps(drafts))
    page.reload()
    saved(page)
    assert (home / "modules/my_module.py").read_text() == MY_MODULE + "# from before"
    assert not any("draft" in name for name in page.evaluate("Object.keys(localStorage)"))


def test_a_reply_that_comes_with_a_key_does_not_take_it_away(page):
    type_at(page, "super()", "  # one")
    saved(page)
    with page.expect_response(lambda reply: '"canEdit"' in reply.text()) as refreshed:
        page.evaluate("mnistApp.then((app) => app.trigger('edited'))")
    just_before_and_after = """async (reply) => {
        const train = await mnistTrain;
        const arrive = () => train.showModel({ ...reply, turn: now })[0].value ?? null;
        const now = train.turn;
        const toSetLater = arrive();
        document.execCommand("insertText", false, "!");
        await null; // CodeMirror reads it
        arrive();
        return toSetLater;
    }"""
    assert page.evaluate(just_before_and_after, refreshed.value.json()["data"][0]) is None
    expect(editor(page)).to_contain_text("# one!")


def test_saved_as_never_stands_under_unsaved_text(page):
    type_at(page, "super()", "  # one")
    saved(page)
    with held_replies(page, "# one more") as until_held:
        page.keyboard.type(" more")
        until_held()
        expect(page.locator("#remark")).to_have_text("Saving…")
    saved(page)


def test_the_source_downloads_under_its_own_name(page):
    with page.expect_download() as download:
        page.locator("#module-source").get_by_label("Download").click()
    assert download.value.suggested_filename == "my_module.py"


def test_without_the_key_the_source_is_read_only_and_the_rest_works(visit, app, home):
    page = visit(app.url)
    open_tab(page, "Train")
    expect(page.locator("#remark")).to_contain_text("It holds your key")
    write(page, "mine")
    expect(editor(page)).to_contain_text("class MyModule")
    field(page, "Epochs").fill("1")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text("MyModule-1 trained")
    assert not (home / "modules").exists()


def test_a_syntax_error_an_endless_loop_and_a_huge_layer_cost_a_message(page):
    for wrong, message in [
        (MY_MODULE.replace("(nn.Module):", "(nn.Module)"), "line 4: Python cannot read"),
        (MY_MODULE.replace("x = self.relu(x)", "while True: pass"), "endless loop"),
        (MY_MODULE.replace("int = 20", "int = 2_000_000"), "more parameters than the limit"),
    ]:
        write(page, wrong)
        expect(page.locator("#problems")).to_contain_text(message)
    choose(page, "Model", "QuickNet")
    expect(page.get_by_text(PASSED)).to_be_visible()
    choose(page, "Model", "my_module.py")
    expect(editor(page)).to_contain_text("2_000_000")


def test_typed_text_outlives_failed_requests_and_two_tabs_lose_nothing(page, app, home):
    write(page, MY_MODULE + "# first")
    expect(page.locator("#remark")).to_contain_text("Saved as")
    page.route("**/gradio_api/**", lambda route: route.abort())
    write(page, MY_MODULE + "# typed")
    expect(page.get_by_text("Attempting reconnection")).to_be_visible()
    page.keyboard.type(" offline")
    expect(page.locator("#outage")).to_have_text("The server cannot be reached.")
    (home / "modules/my_module.py").write_text(MY_MODULE + "# from another tab")
    page.unroute("**/gradio_api/**")
    page.reload()
    expect(page.locator("#remark")).to_contain_text("was changed elsewhere")
    expect(editor(page)).to_contain_text("# typed offline")
    expect(page.locator("#outage")).to_be_empty()
    texts = {file.read_text().removeprefix(MY_MODULE) for file in home.glob("modules/*.py")}
    assert texts == {"# typed offline", "# from another tab"}
