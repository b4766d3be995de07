import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from mnist_app.errors import UserError
from mnist_app.hosting.series import Trainings


def training(run=None):
    """One that lasts until it is stopped, unless it is given something else to `run`."""
    stopped = threading.Event()
    job = SimpleNamespace(stop=lambda reason: stopped.set())
    return SimpleNamespace(
        run=run or stopped.wait, job=job, stopped=stopped, error=None, done=False
    )


@pytest.fixture
def trainings():
    trainings = Trainings(unwatched_seconds=90)
    yield trainings
    trainings.finish()


def test_each_person_trains_one_series_at_a_time(trainings):
    trainings.start(Path("ada"), [training()])
    trainings.start(Path("bob"), [training()])
    with pytest.raises(UserError, match="already training"):
        trainings.start(Path("ada"), [training(lambda: None)])


def test_only_a_series_whose_page_has_gone_is_stopped(trainings):
    gone, there = training(), training()
    trainings.start(Path("ada"), [gone])
    trainings.start(Path("bob"), [there])
    trainings.latest[Path("ada")].watched -= 91
    trainings.stop_unwatched()
    assert gone.stopped.is_set() and not there.stopped.is_set()


def test_a_crash_does_not_end_the_series(trainings):
    first, second = training(lambda: 1 / 0), training(lambda: None)
    trainings.start(Path("ada"), [first, second])
    trainings.latest[Path("ada")].ticket.result()
    assert "ZeroDivisionError" in first.error and second.done and not second.error
