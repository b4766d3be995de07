"""A reload, and what must hold wherever the walk is."""

import re

from tests.browser.walk import teaching
from tests.browser.walk.world import check, step

BUSY = re.compile(r"\b[A-Z][a-z]+ing\b[^.…\n]*…")  # such as "Preparing the files…"
# Gradio's dropdown throws this if it loses a choice while its list is open, and goes on working.
GRADIOS_OWN = re.compile(r"undefined \(reading '0'\)\s+at \S+/assets/Index-")
INK = "document.querySelector('#draw .digit-pad').pad.strokes"


@step(2)
def reload(world, tab):
    """It keeps the ink on the pad, and what was typed in the form."""
    page, is_drawing = tab.page, tab.page in world.pages_on("Draw")
    look = (lambda: page.evaluate(INK)) if is_drawing else page.get_by_label("Epochs").input_value
    teaching.settle(tab)
    before = look()
    tab.reload()

    def is_the_same():
        assert look() == before

    world.eventually(is_the_same)


@check
def no_control_is_stuck(world, tab):
    for page in (one.page for one in world.tabs):
        assert not BUSY.findall(page.locator("body").inner_text())
        assert not page.locator("#controls[data-busy]:visible, #outage:not(:empty)").count()


@check
def a_refusal_lasts_only_as_long_as_its_cause(world, tab):
    """Rule 1. The walk notes each refusal that it provokes, and any other is a fault."""
    for one in world.tabs:
        for words in one.page.locator("#refusal").all_text_contents():
            assert one.refusal and one.refusal in words, f"{one.name} says {words!r}"


@check
def nothing_has_crashed(world, tab):
    if errors := [error for error in world.errors if not GRADIOS_OWN.search(error)]:
        raise RuntimeError("\n".join(errors))  # no waiting can mend this
    for one in world.tabs:
        assert not one.page.evaluate("crashes"), f"the server failed {one.name}"
