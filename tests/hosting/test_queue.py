import threading

import pytest

from mnist_app.errors import UserError
from mnist_app.hosting.queue import Queue


@pytest.fixture
def gate():
    """A step that waits until the test is over, or has opened it."""
    gate = threading.Event()
    yield gate
    gate.set()


def test_it_takes_exactly_as_many_as_it_has_places(gate):
    queue = Queue("export", 1, 3)
    results = [queue.add(owner, gate.wait) for owner in "abc"]
    with pytest.raises(UserError, match="export queue is full"):
        queue.add("d", gate.wait)
    assert [queue.ahead_of(owner) for owner in "abc"] == [0, 1, 2]
    queue.cancel("c")
    results[2] = queue.add("d", gate.wait)
    gate.set()
    assert all(result.result(60) for result in results)


def test_each_owner_has_one_place(gate):
    queue = Queue("export", 1, 3)
    queue.add("a", gate.wait)
    with pytest.raises(UserError, match="still under way"):
        queue.add("a", gate.wait)


def test_a_series_goes_to_the_back_after_each_step(gate):
    queue, order = Queue("training", 1, 3), []
    series = queue.add("a", gate.wait, lambda: order.append("a"))
    queue.add("b", lambda: order.append("b"))
    gate.set()
    series.result(60)
    assert order == ["b", "a"]


def test_a_cancelled_step_never_runs_and_an_error_frees_its_place(gate):
    queue, ran = Queue("training", 1, 2), []
    failing = queue.add("a", lambda: gate.wait() / 0)
    cancelled = queue.add("b", lambda: ran.append("b"))
    queue.cancel("b")
    gate.set()
    assert isinstance(failing.exception(60), ZeroDivisionError) and cancelled.result(60) is None
    assert queue.add("a", lambda: "again").result(60) == "again" and not ran
