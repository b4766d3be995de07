"""Steps in the Draw tab. Rule 4: every change to a collection can be taken back, and only that."""

import json
import re

from playwright.sync_api import expect

from mnist_app.datafiles.collections import key_of
from tests.browser.walk.world import check, step
from tests.support import aim_at, draw, press

CLASSES = ["star", "moon", "7", "<b>"]
COLLECTIONS = ["my-drawings", "drawings", "shapes"]


def on_disk(world, collection):
    file = world.home / "collections" / f"{collection}.jsonl"
    try:
        drawings = map(json.loads, file.read_text("utf-8").splitlines())
    except FileNotFoundError:
        return {}
    return {key_of(drawing["strokes"]): drawing["label"] for drawing in drawings}


@check
def every_drawing_is_where_it_was_put(world, tab):
    names = {file.stem for file in (world.home / "collections").glob("*.jsonl")}
    for name in names | set(world.drawings):
        assert on_disk(world, name) == world.drawings[name], name


def ask(page, expression):
    return page.evaluate(f"() => mnistDraw.then((draw) => {expression})")


def wait_until(world, page, expression, value):
    def is_so():
        assert ask(page, expression) == value

    world.eventually(is_so)


def settle(tab):
    """Until its changes are answered. Or else the walk could not know their order."""
    ask(tab.page, "draw.teacher.changes.settled.then(() => null)")


def changed(world, tab, collection, labels):
    """Expect these drawings to have these labels, or None, and note the way back."""
    drawings = world.drawings[collection]
    way_back = {key: (drawings.get(key), new) for key, new in labels.items()}
    tab.changes[collection].append(
        {key: pair for key, pair in way_back.items() if len(set(pair)) > 1}
    )
    relabel(drawings, labels)


def relabel(drawings, labels):
    for key, label in labels.items():
        drawings[key] = label
        if label is None:
            del drawings[key]


def section(tab, name):
    page = tab.open("Draw")
    page.locator("#sections").get_by_role("radio", name=name).check()
    expect(page.locator("#class-names")).to_be_visible(visible=name == "Teach it")
    return page


def teach_it(world, tab):
    """The page, and the collection and class that it shows once it has caught up."""

    def shown():
        assert ask(page, "draw.teacher.isCurrent(draw.teacher.listed)")
        collection, label = ask(page, "[draw.teacher.chosen, draw.teacher.label]")
        assert page.locator("#collection-chooser input").input_value() == collection
        checked = page.locator("#classes input:checked").evaluate_all(
            "all => all.map(i => i.value)"
        )
        assert checked == ([label] if label else [])
        assert label or not page.locator("#classes input").count()
        return page, collection, label

    page = section(tab, "Teach it")
    settle(tab)
    return world.eventually(shown)


def scribble(world, page):
    press(page, "Clear")
    corners = [(world.random.randrange(220, 380), y) for y in (50, 130, 210)]
    draw(page, [corners])


def saved(world, tab, collection, label):
    def new_key():
        keys = on_disk(world, collection).keys() - world.drawings[collection].keys()
        assert len(keys) == 1, f"one new drawing in {collection}"
        return keys.pop()

    world.note(f"{label} in {collection}")
    changed(world, tab, collection, {world.eventually(new_key): label})


def type_into(page, selector, text):
    page.locator(selector).click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


@step(4)
def add_a_class(world, tab):
    page, collection, _ = teach_it(world, tab)
    label = world.random.choice(CLASSES)
    world.note(label)
    type_into(page, "#class-names input", label)
    expect(page.locator("#class-names input")).to_have_value("")
    expect(page.locator("#classes input:checked")).to_have_value(label)
    now = teach_it(world, tab)[1]
    assert now == collection or collection.startswith("corrections")
    assert label.isdigit() or now != "corrections", "a symbol has joined the digits' corrections"
    changed(world, tab, now, {})


@step(8)
def save_a_drawing(world, tab):
    page, collection, label = teach_it(world, tab)
    if not label:
        return False
    scribble(world, page)
    page.keyboard.press("Enter")
    saved(world, tab, collection, label)


@step(2)
def save_a_drawing_and_reload(world, tab):
    """Perhaps before the reply. The tab keeps its collection, but See saved is only a visit."""
    collection = teach_it(world, tab)[1]
    if save_a_drawing(world, tab) is False:
        return False
    tab.reload()
    assert teach_it(world, tab)[1] == collection or collection.startswith("corrections")


@step(2)
def delete_a_class(world, tab):
    page, collection, label = teach_it(world, tab)
    if not label:
        return False
    world.note(f"{label} of {collection}")
    press(page, "Delete class")
    keys = [key for key, its in world.drawings[collection].items() if its == label]
    changed(world, tab, collection, dict.fromkeys(keys))
    expect(page.locator("#saved")).to_contain_text(f"Deleted the class “{label}”")


@step(0.7)
def delete_a_collection(world, tab):
    page, collection, _ = teach_it(world, tab)
    press(page, "Delete collection")
    changed(world, tab, collection, dict.fromkeys(world.drawings[collection]))
    expect(page.locator("#saved")).to_contain_text(f"Deleted “{collection}”")


@step(4)
def move_or_delete_a_drawing(world, tab):
    """The other tab may have changed what this one shows."""
    page, collection, label = teach_it(world, tab)
    shown = page.locator("#gallery input").evaluate_all("all => all.map(box => box.value)")
    if not (keys := [key for key in world.drawings[collection] if key in shown]) or not label:
        return False
    key, label = world.random.choice(keys), label if world.chance(0.6) else None
    world.note(f"{key} to {label}")
    page.locator(f"#gallery label:has([value='{key}'])").click()
    if label:
        page.locator("#move-to input").click()
        aim_at(page, label).click()
    else:
        press(page, "Delete the chosen drawings")
    expect(page.locator("#saved")).to_contain_text(re.compile(r"(Moved|Deleted) \d"))
    changed(world, tab, collection, {key: label})


@step(6)
def take_back(world, tab):
    page, collection, _ = teach_it(world, tab)
    world.note(f"in {collection}")
    press(page, "Take back")
    if not tab.changes[collection]:
        return tab.expect_refusal("nothing to take back", page.locator("#take-back-button"))
    drawings, change = world.drawings[collection], tab.changes[collection].pop()
    relabel(drawings, {key: old for key, (old, new) in change.items() if drawings.get(key) == new})
    expect(page.locator("#saved")).to_contain_text("Taken back")


@step(2)
def switch_collection(world, tab):
    page, name = teach_it(world, tab)[0], world.random.choice(COLLECTIONS)
    world.note(name)
    type_into(page, "#collection-chooser input", name)
    wait_until(world, page, "draw.teacher.chosen", name)


@step(1)
def mistype_a_name(world, tab):
    page = teach_it(world, tab)[0]
    field, text, words = world.random.choice(
        [("#collection-chooser", "Tom's", "collection’s name"), ("#class-names", "x" * 41, "40")]
    )
    type_into(page, f"{field} input", text)
    tab.expect_refusal(words, page.locator(field))


def read_with(world, tab, run):
    page = section(tab, "Read")
    if page.locator("#run-chooser input").input_value() != run:
        type_into(page, "#run-chooser input", run)
    wait_until(world, page, "draw.name", run)
    return page


@step(3)
def correct_an_answer(world, tab):
    page, label = read_with(world, tab, "DigitNet"), str(world.random.randrange(10))
    expect(page.locator("#draw .about")).to_contain_text("DigitNet")
    scribble(world, page)
    wait_until(world, page, "!draw.reader.isWaiting && Boolean(draw.reader.answer.digit)", True)
    page.keyboard.press(label)
    page.keyboard.press("Enter")
    saved(world, tab, "corrections", label)
    if world.chance(0.4):
        world.note("and See saved")
        press(page, "See saved")
        expect(page.locator("#collection-chooser input")).to_have_value("corrections")
