"""Sharing with the mock Hub."""

from playwright.sync_api import expect

from mnist_app.runs import store
from tests.browser.train.using import held_replies
from tests.browser.walk.training import any_run, delete_a_run, show, train, unfold
from tests.browser.walk.world import step
from tests.sharing.mock_hub import NAME
from tests.support import choose, press

# A locator finds and clicks in two steps, and the page can take the button away between them.
CLICK_IF_THERE = "(all) => all.filter((one) => one.isConnected).map((one) => one.click()).length"


@step(2)
def share(world, tab):
    """Rule 2: whatever happens between Share… and Upload, only what is on the screen goes up."""
    if not (name := any_run(world)):
        return False
    page, other = show(world, tab, name), world.tabs[tab is world.tabs[0]]
    world.hub.files, world.hub.private = None, False
    weights = (world.home / "runs" / name / store.WEIGHTS).read_bytes()
    unfold(page, "Share on Hugging Face", "Its name there")
    page.get_by_label("Its name there").fill(NAME)
    choose(page, "As", "A model repository")
    private = page.get_by_label("Private", exact=True)
    upload = page.get_by_role("button", name="Upload", exact=True)
    examples = page.get_by_label("Export my examples too")
    has_examples = (world.home / "runs" / name / store.EXAMPLES).exists()
    expect(examples).to_be_visible(visible=has_examples)
    private.uncheck()
    if has_examples:
        examples.set_checked(world.chance(0.6))
    box = examples if has_examples and world.chance(0.6) else private

    meanwhile = world.random.choice(["nothing", "tick early", "tick late", "delete", "reuse"])
    world.note(f"with {meanwhile}, {'examples' if box is examples else 'Private'}")
    if meanwhile == "tick early":
        with held_replies(page, NAME) as until_held:
            press(page, "Share…")
            until_held()
            box.click()
        expect(page.locator("#share-status")).to_contain_text("That changed meanwhile")
    else:
        press(page, "Share…")
        expect(upload).to_be_visible()
    if meanwhile == "tick late":
        box.click()
    if meanwhile in ("delete", "reuse"):
        delete_a_run(world, other, name)
    if meanwhile == "reuse":
        train(world, other, name)

    if upload.evaluate_all(CLICK_IF_THERE):
        outcome = page.locator("#refusal").or_(page.locator("#share-status a"))
        expect(outcome).to_be_visible()
        tab.refusal = "".join(page.locator("#refusal").all_text_contents())
    if meanwhile == "nothing" or world.hub.files:
        assert meanwhile not in ("delete", "reuse"), "a deleted run was uploaded"
        assert world.hub.private == private.is_checked()
        assert world.hub.files[store.WEIGHTS] == weights
        sent_examples = any(path.endswith(store.EXAMPLES) for path in world.hub.files)
        assert sent_examples == (has_examples and examples.is_checked())
