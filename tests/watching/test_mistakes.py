import inspect
import re

import pytest
import torch

from mnist_app.watching.hooks import Hooks
from tests.watching import loops


def watched(loop, model, only=True):
    """Each finding's kind and line: those made while the loop ran, and all of them."""

    def found():
        return [(finding.kind, finding.line) for finding in hooks.findings]

    hooks = Hooks(model if only else None, news=lambda loop: None)
    hooks.attach()
    try:
        loop(model)
        early = found()
    finally:
        hooks.finish(is_complete=True)
    if hooks.fault:
        raise hooks.fault
    assert hooks.loops[id(model)].batches > 5
    return early, found()


def seeded():
    torch.manual_seed(0)
    return loops.Net()


@pytest.mark.parametrize("only", [True, False], ids=["block", "command"])
@pytest.mark.parametrize("loop", loops.RIGHT)
def test_a_right_loop_has_no_finding_and_gives_the_same_bits(loop, only):
    loop(alone := seeded())
    random_state = torch.get_rng_state()
    assert watched(loop, model := seeded(), only) == ([], [])
    assert all(map(torch.equal, model.parameters(), alone.parameters()))
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("loop", loops.WRONG)
def test_a_mistake_is_named_with_its_line(loop):
    lines, first = inspect.getsourcelines(loop)
    marks = [(re.search(r"# (.*)", text), line) for line, text in enumerate(lines, first)]
    expected = [(mark[1], line) for mark, line in marks if mark]
    early, found = watched(loop, seeded())
    assert found == expected
    assert early == expected or loop is loops.one_test_image_among_the_others
