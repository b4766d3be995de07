"""A seeded random walk through the page, in two tabs, with some replies delayed.

    MNIST_APP_WALK_SEED=7 MNIST_APP_WALK_STEPS=2000 pytest tests/browser/test_walk.py -n0 -s

The seed fixes the choices, but not the machine's timing, so a fault may need a few tries to recur.
"""

import os
import random

import pytest

from tests.browser.walk import anywhere, editing, sharing, teaching, training  # noqa: F401
from tests.browser.walk.world import CHECKS, STEPS, World
from tests.sharing import mock_hub
from tests.support import come_back, server

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("MNIST_APP_WALK_SEED", "1"))
LENGTH = int(os.environ.get("MNIST_APP_WALK_STEPS", "40"))


def take_a_step(world, tab):
    number = len(world.log) + 1
    while True:
        # A kind that has not been taken comes soon, so that even a short walk has most kinds.
        weights = [weight if step in world.taken else 30 for step, weight in STEPS.items()]
        [step] = world.random.choices(list(STEPS), weights)
        world.log.append(f"{number}. {tab.name}: {step.__name__.replace('_', ' ')}")
        earlier, tab.refusal = tab.refusal, ""
        if step(world, tab) is not False:
            break
        world.log.pop()
        tab.refusal = earlier
    world.taken.add(step)
    print(world.log[-1], flush=True)
    for check in CHECKS:
        world.eventually(check, world, tab)


def test_a_random_walk_loses_nothing_and_breaks_no_rule(browser, home, tmp_path):
    editing.write_modules(home)
    with (
        mock_hub.running() as hub,
        server(home, MNIST_APP_FASHION_URL=hub.url, **mock_hub.environment(hub, tmp_path)) as app,
        browser.new_context(viewport={"width": 1366, "height": 768}) as context,
    ):
        hub.keeps_binaries = True
        world = World(home, hub, random.Random(SEED))
        for name in "AB":
            world.add_tab(name, context.new_page(), app.address)
        tab = world.tabs[0]
        try:
            for _ in range(LENGTH):
                if world.chance(0.25):
                    teaching.settle(tab)
                    tab = world.tabs[tab is world.tabs[0]]
                    tab.page.bring_to_front()
                    come_back(tab.page)
                take_a_step(world, tab)
        except Exception as fault:
            for one in world.tabs:
                one.page.screenshot(path=tmp_path / f"{one.name}.png", full_page=True)
            fault.add_note("\n".join([f"Seed {SEED}; screenshots in {tmp_path}", *world.log]))
            raise
