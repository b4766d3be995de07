import re
import shutil

import pytest
from playwright.sync_api import expect

from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from tests.support import ROOT, draw, open_tab, press, server, strokes

pytestmark = pytest.mark.slow

PASSED = "The check-up passed"
MY_MODULE = (ROOT / "mnist_app/models/my_module.py").read_text()


def workbench(visit, app, query="", **options):
    page = visit(app.url, query=app.address.removeprefix(app.url) + query, **options)
    open_tab(page, "Train")
    expect(page.get_by_text(PASSED)).to_be_visible()
    return page


def field(page, label):
    return page.get_by_label(label, exact=True).locator("visible=true")


def editor(page):
    return page.locator("#module-source .cm-content")


def write(page, text):
    editor(page).click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def show(page, *runs):
    for run in runs:
        page.locator("#shown-runs input").click()
        page.get_by_role("option", name=run, exact=True).click()
        page.locator("#shown-runs input").blur()


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def test_add_a_layer_get_it_wrong_mend_it_train_draw_and_find_it_after_a_restart(visit, home):
    mended = MY_MODULE.replace("return self.fc2(x)", "return self.fc3(self.fc2(x).relu())").replace(
        "num_outputs)\n", "num_outputs)\n        self.fc3 = nn.Linear(10, num_outputs)\n"
    )
    with server(home) as app:
        page = workbench(visit, app, viewport={"width": 1366, "height": 768})
        assert "key" not in page.url
        editor(page).get_by_text("ReLU", exact=True).click()
        keys(page, "ArrowDown", "End")
        page.keyboard.type("\nself.fc3 = nn.Linear(64, num_outputs)")
        keys(page, *["ControlOrMeta+z"] * 12)  # too far
        expect(editor(page).locator(".cm-line")).to_have_text(MY_MODULE.split("\n"))
        page.keyboard.type("\nself.fc3 = nn.Linear(64, num_outputs)")
        keys(page, "ControlOrMeta+End", "ArrowUp", "Home", *["ArrowRight"] * len("return "))
        page.keyboard.insert_text("self.fc3(")
        keys(page, *["ArrowRight"] * len("self.fc2(x)"), *".relu())")
        expect(page.locator("#problems")).to_contain_text("line 13: This layer expects 64 inputs")
        expect(page.locator("#network")).to_contain_text("fc3")
        page.click("#train-button")
        editor(page).get_by_text("64", exact=True).dblclick()
        page.keyboard.type("10")
        expect(page.get_by_text(PASSED)).to_be_visible()
        expect(page.locator(".notice.error")).to_have_count(0)
        keys(page, "ControlOrMeta+End", *"# last")
        page.dblclick("#train-button")  # straight after typing
        expect(page.locator("#test-accuracy")).to_contain_text(re.compile(r"9\d\.\d\d%"))
        expect(page.locator(".notice")).to_have_count(0)
        trained = store.blueprint_of(Shelf().find("MyModule-1")).files
        assert trained == {"my_module.py": mended + "# last"}
        press(page, "Draw with this model")
        expect(page.locator("#run-chooser input")).to_have_value("MyModule-1")
        draw(page, strokes("0"))
        expect(page.locator("#answer")).to_have_text("0")
        page.goto("about:blank")
    with server(home, port=app.url.rpartition(":")[2]):
        page = page.context.new_page()
        page.goto(app.url)  # the browser remembers the key
        open_tab(page, "Train")
        expect(editor(page)).to_contain_text("# last")
        expect(page.locator("#remark")).to_contain_text("Saved as")
    key = (home / "key").read_bytes()
    assert not any(key in file.read_bytes() for file in (home / "runs").rglob("*.*"))


def test_a_served_file_is_followed_and_never_changed(visit, home, tmp_path):
    file = shutil.copy(ROOT / "examples/my_net.py", tmp_path / "my_net.py")
    source = file.read_text()
    with server(home, file) as app:
        page = workbench(visit, app)
        (tmp_path / "sizes.py").write_text("SIDE = 6")
        wrong = "from sizes import SIDE\n" + source.replace("* 4 * 4, 10", "* SIDE * 4, 10")
        file.write_text(wrong)
        expect(page.locator("#problems")).to_contain_text("line 14: This layer expects 768 inputs")
        page.click("#train-button")
        expect(page.locator("#refusal")).to_contain_text("expects 768 inputs")
        (tmp_path / "sizes.py").write_text("SIDE = 4")
        expect(page.get_by_text(PASSED)).to_be_visible()
        expect(page.locator(".notice, #refusal")).to_have_count(0)
        write(page, wrong + "# mine")
        expect(page.locator("#remark")).to_contain_text("Saved as")
        expect(page.get_by_text(PASSED)).to_be_visible()
        assert file.read_text() == wrong
