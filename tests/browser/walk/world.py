"""What a walk has, and what it expects: a server, two tabs, and all that was typed and drawn."""

import random
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Page, expect

from tests.support import open_tab

PATIENCE = 60  # seconds; only a fault waits this long
DELAYS = (Path(__file__).parent / "delays.js").read_text().rstrip(";\n")
STEPS, CHECKS = {}, []


def step(weight):
    """A step takes the world and a tab. It returns False if it cannot be taken now."""
    return lambda function: STEPS.setdefault(function, weight) and function


def check(function):
    """A check must come true after each step, once the late replies are in."""
    CHECKS.append(function)
    return function


@dataclass(eq=False)
class Tab:
    name: str
    page: Page
    typed: set = field(default_factory=set)  # words, in the editor
    changes: dict = field(default_factory=lambda: defaultdict(list))  # to take back, by collection
    refusal: str = ""  # what its last step was refused with

    def open(self, name):
        self.page.bring_to_front()  # Chromium draws a tab that is behind only once a second
        if not self.page.get_by_role("tab", name=name, selected=True).count():
            open_tab(self.page, name)
        expect(self.page.locator("#pad" if name == "Draw" else "#train-button")).to_be_visible()
        return self.page

    def reload(self):
        was_open = "#pad" if self.page.locator("#pad").is_visible() else "#train-button"
        self.page.reload()
        self.wait_until_loaded()
        expect(self.page.locator(was_open)).to_be_visible()

    def wait_until_loaded(self):
        expect(self.page.locator("#draw .about span")).not_to_be_empty()

    def expect_refusal(self, words, beside):
        """Rule 1: a refusal is seen, beside what was pressed."""
        refusal = self.page.locator("#refusal")
        expect(refusal).to_contain_text(words)
        expect(refusal).to_be_in_viewport(ratio=0.99)
        assert abs(refusal.bounding_box()["y"] - beside.bounding_box()["y"]) < 150
        self.refusal = words


@dataclass(eq=False)
class World:
    home: Path
    hub: object
    random: random.Random
    tabs: list = field(default_factory=list)
    log: list = field(default_factory=list)
    taken: set = field(default_factory=set)  # kinds of step
    errors: list = field(default_factory=list)  # of the pages' scripts
    words: set = field(default_factory=set)  # typed, and not undone
    modules: int = 2  # how many files the editor may have made
    drawings: dict = field(default_factory=lambda: defaultdict(dict))  # collection, key: label
    runs: dict = field(default_factory=dict)  # names by id, of those that were not deleted

    def add_tab(self, name, page, address):
        page.add_init_script(f"({DELAYS})({self.random.randrange(1, 2**31 - 1)})")
        page.on("pageerror", lambda error: self.errors.append(f"{name}: {error}\n{error.stack}"))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        self.tabs.append(Tab(name, page))
        self.tabs[-1].wait_until_loaded()

    def pages_on(self, name):
        pages = (tab.page for tab in self.tabs)
        return [page for page in pages if page.locator("#pad").is_visible() == (name == "Draw")]

    def note(self, detail):
        self.log[-1] += f" {detail}"

    def chance(self, share):
        return self.random.random() < share

    def eventually(self, function, *arguments):
        """Call until it asserts nothing false, and return what it gives."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return function(*arguments)
            except AssertionError:
                if time.monotonic() > deadline:
                    raise
                self.tabs[0].page.wait_for_timeout(100)
