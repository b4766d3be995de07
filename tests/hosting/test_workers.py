import asyncio
from functools import partial

import pytest

from mnist_app.errors import UserError
from mnist_app.hosting.process import Limits
from mnist_app.hosting.workers import Workers
from mnist_app.reading.answer import read_strokes
from mnist_app.runs.shelf import Shelf
from tests.support import strokes
from tests.ui.draw.handmade import make_run

pytestmark = pytest.mark.slow


@pytest.fixture
def workers():
    workers = Workers()
    yield workers
    workers.close()


async def read(workers, run, digit="7"):
    work = partial(read_strokes, strokes(digit))
    return (await workers.use("quick", Shelf().find(run), work)).text


def test_a_worker_answers_as_the_server_does_and_comes_back_after_a_kill(workers):
    assert asyncio.run(read(workers, "DigitNet", "27")) == "27" and not workers.idle
    workers.warm_up(Shelf().find("DigitNet"), 1)
    first = workers.idle[0].process
    assert asyncio.run(read(workers, "DigitNet", "27")) == "27"
    with pytest.raises(UserError, match="Stroke 1"):
        asyncio.run(workers.use("quick", Shelf().find("DigitNet"), partial(read_strokes, [[1]])))
    assert workers.idle[0].process is first
    first.kill()
    first.join()
    assert asyncio.run(read(workers, "DigitNet", "5")) == "5"


def test_a_module_that_hangs_holds_up_no_other_run(workers, home, tmp_path):
    entered, released = tmp_path / "entered", tmp_path / "released"
    wait = f"""import os; open({str(entered)!r}, "w")
        while not os.path.exists({str(released)!r}): pass"""
    make_run(home, "endless", wait)
    make_run(home, "sound")

    async def scenario():
        hanging = [asyncio.create_task(read(workers, "endless")) for _ in range(50)]
        while not entered.exists():
            await asyncio.sleep(0.05)
        assert await read(workers, "DigitNet") == "7"
        assert await read(workers, "sound") is not None
        assert not any(task.done() for task in hanging)
        released.touch()
        await asyncio.gather(*hanging)

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("while True: pass", "endless loop"), ("import os; os.abort()", "crashed")],
)
def test_a_module_that_hangs_or_crashes_is_ended_and_then_rested(workers, home, fault, cause):
    make_run(home, "bad", fault)
    workers.limits["quick"] = Limits(patience=1)
    with pytest.raises(UserError, match=cause):
        asyncio.run(read(workers, "bad"))
    resting = dict(workers.resting)
    with pytest.raises(UserError, match=cause):
        asyncio.run(read(workers, "bad"))
    assert resting and workers.resting == resting  # it was not tried again
    assert asyncio.run(read(workers, "DigitNet")) == "7"
