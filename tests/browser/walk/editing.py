"""Steps in the editor. Each typed word is unique, so the walk can tell where it has gone."""

import re

from playwright.sync_api import expect

from mnist_app.runs.shelf import Shelf
from tests.browser.walk.world import check, step
from tests.support import ROOT, choose

MY_MODULE = (ROOT / "mnist_app/models/my_module.py").read_text()
# What each class's file begins as. The walk adds only comments, at the end.
SOURCES = {
    "Alpha": MY_MODULE.replace("MyModule", "Alpha"),
    "Beta": MY_MODULE.replace("MyModule", "Beta"),
    "MyModule": MY_MODULE,
    "QuickNet": (ROOT / "mnist_app/models/quick_net.py").read_text(),
}
WORD = re.compile(r"#([A-Z])\d+;")  # its letter is that of the class that it was typed under
EDITOR = "#module-source .cm-content"


def write_modules(home):
    (home / "modules").mkdir(parents=True)
    for name in ("Alpha", "Beta"):
        (home / f"modules/{name.lower()}.py").write_text(SOURCES[name])


def words_in(text):
    return {found[0] for found in WORD.finditer(text)}


def class_in(text):
    """Asserts that the text is one of SOURCES, with nothing added but its own words."""
    names = [name for name, source in SOURCES.items() if text.startswith(source)]
    assert names, f"the source is damaged:\n{text}"
    added = text.removeprefix(SOURCES[names[0]])
    assert re.fullmatch(rf"(#({names[0][0]}\d*;?)?)*", added), f"{names[0]} ends in {added!r}"
    return names[0]


def model_in(page):
    return page.locator("#controls").get_by_label("Model", exact=True).input_value()


def text_in(page):
    """CodeMirror draws only the lines that are in view."""
    return page.evaluate(
        "(editor) => document.querySelector(editor)?.cmTile.root.view.state.doc.toString() ?? ''",
        EDITOR,
    )


def saved_text(world, page):
    """Asserts that the editor shows the chosen model as it is saved."""
    model, text = model_in(page), text_in(page)
    if model.endswith(".py"):
        assert text == (world.home / "modules" / model).read_text(), f"the editor is not {model}"
    elif model.startswith("Start from "):
        folder = Shelf(world.home / "runs").folders().get(model.removeprefix("Start from "))
        assert folder, f"the Model box still has {model}"
        files = (folder / "source").glob("*.py")
        assert [text] == [file.read_text() for file in files], f"the editor is not {model}"
    else:
        assert text == SOURCES.get(model), f"the editor is not {model!r}"
    return text


@check
def no_typed_text_is_lost_or_misplaced(world, tab):
    texts = [file.read_text() for file in (world.home / "modules").glob("*.py")]
    assert {class_in(text) for text in texts} >= {"Alpha", "Beta"}
    assert len(texts) <= world.modules, "a module was copied for no reason"
    assert not world.words - words_in("".join(texts)), "these were typed, and are in no file"
    for page in world.pages_on("Train"):
        saved_text(world, page)
    if not any("Saving…" in one.page.locator("#remark").all_text_contents() for one in world.tabs):
        world.modules = len(texts)


def go_to_the_end(world, tab):
    """Returns the class that is being edited."""
    page = tab.open("Train")
    name = class_in(world.eventually(saved_text, world, page))
    page.locator(EDITOR).focus()
    page.keyboard.press("ControlOrMeta+End")
    return name


def type_a_word(world, tab, name):
    word = f"#{name[0]}{len(world.log)}{world.tabs.index(tab)};"
    world.note(f"{word} in {model_in(tab.page)}")
    world.modules += not model_in(tab.page).endswith(".py")  # it becomes a file of one's own
    tab.page.keyboard.type(word)
    world.words.add(word)
    tab.typed.add(word)


@step(8)
def type_and_hurry_on(world, tab):
    type_a_word(world, tab, go_to_the_end(world, tab))
    then = world.random.choice(["wait", "wait", "undo", "switch", "reload", "draw"])
    world.note(f"and {then}")
    if then == "undo":
        press_undo(world, tab)
    elif then == "switch":
        switch_model(world, tab)
    elif then == "reload":
        world.modules += 1  # if the reload cut off the reply to a save
        tab.reload()
    elif then == "draw":
        tab.open("Draw")


@step(2)
def type_while_saving_fails(world, tab):
    name, page = go_to_the_end(world, tab), tab.page
    page.route("**/gradio_api/**", lambda route: route.abort())
    type_a_word(world, tab, name)
    expect(page.locator("#remark")).to_contain_text("Not saved")
    # Leave, or Gradio would reload the page at some moment after the server is back.
    address = page.url
    page.goto("about:blank")
    page.unroute("**/gradio_api/**")
    page.goto(address)
    tab.wait_until_loaded()


@step(1)
def type_in_both_tabs(world, tab):
    names = [go_to_the_end(world, one) for one in world.tabs]
    world.modules += names[0] == names[1]  # the later of two versions gets a file of its own
    for one, name in zip(world.tabs, names, strict=True):
        type_a_word(world, one, name)


@step(4)
def undo(world, tab):
    go_to_the_end(world, tab)
    press_undo(world, tab)


def press_undo(world, tab):
    """Rule 4: it takes back only what was typed in this tab and this file, however often."""
    before, times = text_in(tab.page), world.random.choice([1, 1, 2, 6])
    for _ in range(times):
        tab.page.keyboard.press("ControlOrMeta+z")
    after = text_in(tab.page)
    undone = words_in(before) - words_in(after)
    world.note(f"{times} times: {sorted(undone)}")
    assert class_in(after) == class_in(before) and undone <= tab.typed
    world.words -= undone


@step(5)
def switch_model(world, tab):
    page = tab.open("Train")
    own = sorted(file.name for file in (world.home / "modules").glob("*.py"))
    others = ["MyModule", *(f"Start from {name}" for name in sorted(world.runs.values()))]
    pool = world.random.choice([["alpha.py", "beta.py"], ["alpha.py", "beta.py"], own, others])
    model = world.random.choice(pool)
    world.note(f"to {model}")
    choose(page, "Model", model)
    expect(page.locator("#controls").get_by_label("Model", exact=True)).to_have_value(model)
