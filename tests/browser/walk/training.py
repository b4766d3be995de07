"""Steps that make, show and delete runs. Rule 3: the page knows a run by its id."""

import re
from collections import Counter

from playwright.sync_api import expect

from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from tests.browser.walk import editing, teaching
from tests.browser.walk.world import check, step
from tests.support import aim_at, choose, press

NAMES = ["mine", "best", ""]  # few, so that they are used again
MAX_RUNS = 4


def on_disk(world):
    return Shelf(world.home / "runs").read_all()[0]


def shown_in(page):
    return "".join(page.locator("#run-heading h2").all_text_contents())


@check
def every_run_is_kept_until_it_is_deleted(world, tab):
    runs = Shelf(world.home / "runs", {}).read_all()[0]
    assert {run.id: name for name, run in runs.items()} == world.runs


@check
def every_panel_is_about_a_run_that_exists(world, tab):
    runs = on_disk(world)
    for page in world.pages_on("Draw"):
        assert page.locator("#run-chooser input").input_value() in runs
    for page in world.pages_on("Train"):
        name, scores = shown_in(page), page.locator("#test-accuracy b").all_text_contents()
        assert name in runs or (name == "No run shown" and not scores), f"it shows {name!r}"
        if name in runs and runs[name].test_accuracy is not None:
            assert scores == [f"{runs[name].test_accuracy:.2%}"], f"the score is not {name}'s"
        if page.get_by_role("button", name="Upload", exact=True).count():
            assert page.locator("#share-status b").all_text_contents() == [name]


def unfold(page, title, label):
    if not page.get_by_label(label, exact=True).is_visible():
        page.get_by_role("button", name=title).click()
    expect(page.get_by_label(label, exact=True)).to_be_visible()
    for _ in range(2):  # Gradio sets the fields once more in the frame after they first appear
        page.evaluate("() => new Promise(requestAnimationFrame)")


def fill_in(world, tab, name, epochs=1):
    """A training of a second or so. Its seed gives it a score that its namesakes do not have."""
    page = tab.open("Train")
    world.eventually(editing.saved_text, world, page)
    unfold(page, "More settings", "Run name")
    if not re.match("alpha|beta|my_module|MyModule", editing.model_in(page)):
        choose(page, "Model", "alpha.py")
    if page.get_by_label("Data", exact=True).input_value() != "MNIST":
        choose(page, "Data", "MNIST")
    fields = {"Epochs": epochs, "Training images": 500, "Seed": len(world.log), "Run name": name}
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(str(value))
    return page


def new_run(world, tab):
    """Wait for it to be scored and shown."""

    def finished():
        runs = Shelf(world.home / "runs", {}).read_all()[0].items()
        new = [(name, run) for name, run in runs if run.id not in world.runs and run.scored]
        assert len(new) == 1, "one new run"
        return new[0]

    name, run = world.eventually(finished)
    world.note(f"-> {name}")
    world.runs[run.id] = name
    expect(tab.open("Train").locator("#run-heading h2")).to_have_text(name)
    return name, run


@step(5)
def train(world, tab, name=None):
    """Rule 2: what is trained is what is on the screen, also straight after typing."""
    if name is None and len(world.runs) >= MAX_RUNS:
        return False
    name = world.random.choice(NAMES) if name is None else name
    page, is_taken = fill_in(world, tab, name), name in world.runs.values()
    if world.chance(0.3):
        editing.type_a_word(world, tab, editing.go_to_the_end(world, tab))
    page.locator("#train-button").click(click_count=world.random.choice([1, 1, 2]))
    if is_taken:
        return tab.expect_refusal("is taken", page.locator("#train-button"))
    saved_as, run = new_run(world, tab)
    text = world.eventually(editing.saved_text, world, page)
    assert saved_as == (name or saved_as) and run.recipe.seed == len(world.log)
    assert list(store.blueprint_of(world.home / "runs" / saved_as).files.values()) == [text]


@step(1.5)
def train_and_stop(world, tab):
    if len(world.runs) >= MAX_RUNS:
        return False
    page = fill_in(world, tab, "", epochs=1000)
    page.get_by_label("Training images", exact=True).fill("")
    page.click("#train-button")
    expect(page.locator("#status")).to_contain_text(re.compile(r"Training .*%"))
    if world.chance(0.3):
        world.note("with a reload")
        tab.reload()
    stopper = world.random.choice(world.tabs)
    world.note(f"stopped in {stopper.name}")
    stopper.open("Train").click("#stop-button")
    assert new_run(world, tab)[1].stopped


@step(3)
def train_on_drawings(world, tab):
    """It learns exactly the drawings that the collection has now, or says why it cannot."""
    page, collection, _ = teaching.teach_it(world, tab)
    labels = page.locator("#classes input").evaluate_all("all => all.map(box => box.value)")
    drawings = world.drawings[collection]
    if len(world.runs) >= MAX_RUNS or len(labels) < 2 or set(drawings.values()) - set(labels):
        return False
    least = world.random.choice([1, 2, 2])
    for label in labels:
        while list(drawings.values()).count(label) < least:
            page.locator(f"#classes input[value='{label}']").check()
            teaching.wait_until(world, page, "draw.teacher.label", label)
            teaching.save_a_drawing(world, tab)
    page.click("#teach-train-button")
    if min(Counter(drawings.values()).values()) < 2:
        return tab.expect_refusal("Each class needs 2", page.locator("#train-button"))
    name, run = new_run(world, tab)
    assert set(run.classes) == set(labels) and list(run.data.values()) == [len(drawings)]
    assert labels_learnt(world, name) == Counter(drawings.values())


@step(2)
def fine_tune(world, tab):
    """Rule 4: a run and its descendants share their corrections, and one that is gone is gone."""
    corrections = world.drawings["corrections"]
    if len(world.runs) >= MAX_RUNS or not corrections:
        return False
    runs = on_disk(world)
    children = sorted(name for name in world.runs.values() if runs[name].parent)
    parent = world.random.choice(["MyModule", *children])
    world.note(parent)
    page = teaching.read_with(world, tab, parent)
    press(page, f"Fine-tune {parent}")
    name, run = new_run(world, tab)
    assert run.parent == parent and labels_learnt(world, name) == Counter(corrections.values())


def labels_learnt(world, name):
    return Counter(store.dataset_of(world.home / "runs" / name).own.labels)


def show(world, tab, name):
    page = tab.open("Train")
    world.note(name)
    expect(page.locator("#run-heading h2")).to_be_visible()
    if chosen_in(page) != [name]:  # the latest training may be shown, until there is another
        if (clear := page.locator("#shown-runs .remove-all")).is_visible():
            clear.click()
        page.locator("#shown-runs input").click()
        aim_at(page, name).click()
        page.locator("#shown-runs input").blur()
        world.eventually(_is_chosen, page, name)
    expect(page.locator("#run-heading h2")).to_have_text(name)
    world.eventually(every_panel_is_about_a_run_that_exists, world, tab)
    return page


def chosen_in(page):
    return [text.strip() for text in page.locator("#shown-runs .token").all_inner_texts()]


def _is_chosen(page, name):
    assert chosen_in(page) == [name]


def any_run(world):
    return world.random.choice(sorted(world.runs.values())) if world.runs else None


@step(2)
def draw_with_a_run(world, tab):
    if not (name := any_run(world)):
        return False
    press(show(world, tab, name), "Draw with this model")
    expect(tab.page.locator("#run-chooser input")).to_have_value(name)


@step(4)
def delete_a_run(world, tab, name=None):
    if not (name := name or any_run(world)):
        return False
    press(show(world, tab, name), "Delete")
    world.runs = {key: other for key, other in world.runs.items() if other != name}
    world.eventually(every_run_is_kept_until_it_is_deleted, world, tab)
