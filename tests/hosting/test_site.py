import asyncio
import gc
import itertools
import os
import threading
import time

import pytest

from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.hosting import visitors
from mnist_app.hosting.process import Job
from mnist_app.hosting.site import Site
from mnist_app.runs import store
from mnist_app.source.catalog import Model
from mnist_app.ui.events import Caller
from mnist_app.ui.train import actions
from tests.runs.making import carry_out, drawing_file, request_for

ADA, BOB, EVE = "a" * 32, "b" * 32, "e" * 32
SEEDS = itertools.count()


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, public=True)
    yield site
    site.trainings.finish()


def train(site, token):
    setup = {"model": "MyModule", "epochs": "1000", "seed": str(next(SEEDS))}
    if refusal := actions.start(Caller(site, token, "", token), {"setup": setup}):
        raise UserError(refusal)
    return site.trainings.latest[site.access(token).shelf.home]


@pytest.mark.slow
def test_a_run_whose_page_is_gone_stops_and_is_kept(site):
    series = train(site, ADA)
    while not (series.current.progress or series.done):  # one that is still queued is only dropped
        time.sleep(0.05)
    site.tidy()
    assert series.current.job.reason is None
    series.watched -= 91
    site.access(ADA)  # as for a drawing, with the Train tab closed
    site.tidy()
    assert series.current.job.reason is None
    series.watched -= 91
    site.tidy()
    series.ticket.result(120)
    assert "page had been closed" in store.read(site.access(ADA).shelf.find("MyModule-1")).ending


@pytest.mark.slow
def test_the_queue_is_bounded_and_holds_one_run_each(site, monkeypatch):
    site.trainings.queue.places = 2
    train(site, ADA)
    waiting = train(site, BOB)
    for token, cause in ((ADA, "already training"), (EVE, "queue is full"), ("", "token")):
        with pytest.raises(UserError, match=cause):
            train(site, token)
    site.trainings.stop(site.access(BOB).shelf.home, "Enough.")
    assert waiting.done and not waiting.current.saved


def test_runs_are_bounded_and_go_when_their_visitor_does(site):
    home = site.access(ADA).shelf.home
    for number in range(visitors.RUNS_EACH):
        (home / str(number)).mkdir(parents=True)
    with pytest.raises(UserError, match="Delete some"):
        train(site, ADA)
    site.tidy()
    assert home.exists()
    os.utime(home.parent, (0, time.time() - visitors.KEEP_HOURS * 3600 - 1))
    site.tidy()
    assert not home.exists()


@pytest.mark.slow
@pytest.mark.parametrize("asked", [False, True])
def test_a_published_run_has_its_owners_drawings_only_if_asked(tmp_path, asked):
    dataset = sources.load([str(drawing_file(tmp_path / "shapes.jsonl", each=16))])
    name = carry_out(request_for("MyModule", dataset, epochs=1, lr=1e-9)).name
    seen = (
        Site(tmp_path, public=True, publish=[name], with_drawings=asked)
        .access(ADA)
        .shelf.find(name)
    )
    assert bool(store.dataset_of(seen).own.labels) == bool(store.read(seen).mistakes) == asked


def test_visitors_see_no_paths(site):
    problem = "No such file: '/home/ada/w.pt' or C:\\Users\\ada"
    assert site.wording(problem) == "No such file: '…' or …"


def test_a_check_up_that_fails_after_its_page_stopped_waiting_prints_nothing(
    site, monkeypatch, caplog
):
    def hang(job):
        released.wait()
        raise UserError("Look for an endless loop")

    async def ask(seconds):
        return await site.description("page", Model.named("MyModule").blueprint(), 10, seconds)

    async def scenario():
        assert [await ask(0.001) for _ in range(3)] == [None] * 3
        released.set()
        with pytest.raises(UserError, match="endless loop"):
            await ask(60)
        await asyncio.sleep(0)

    released = threading.Event()
    monkeypatch.setattr(Job, "run", hang)
    asyncio.run(scenario())
    gc.collect()
    assert caplog.text == ""


def test_only_the_owner_of_a_server_that_is_not_public_may_edit(site, tmp_path):
    local = Site(tmp_path)
    assert local.may_edit(local.key) and not local.may_edit("") and not site.may_edit(site.key)
