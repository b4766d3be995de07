import os
import time

import pytest

from mnist_app.custom.source.catalog import Model
from mnist_app.errors import UserError
from mnist_app.jobs import queue
from mnist_app.runs import store
from mnist_app.runs.recipe import Recipe
from mnist_app.server import markup, visitors
from mnist_app.server.site import Site

ADA, BOB, EVE = "a" * 32, "b" * 32, "e" * 32


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, [], public=True, publish=[])
    yield site
    site.trainings.finish()


def train(site, token):
    site.train(token, Model.named("MyModule").blueprint(), Recipe(epochs=1000), "")
    return site.training(token)


def test_a_run_whose_page_is_gone_stops_and_is_kept(site):
    training = train(site, ADA)
    site.tidy()
    assert not training.job.stop.is_set()
    training.watched -= 61
    site.tidy()
    assert training.done.wait(120) and store.read(site.shelf(ADA).find(training.name)).stopped


def test_the_queue_is_bounded_and_holds_one_run_each(site, monkeypatch):
    monkeypatch.setattr(queue, "LONGEST_QUEUE", 1)
    train(site, ADA)
    waiting = train(site, BOB)
    for token, cause in ((ADA, "already training"), (EVE, "queue is full"), ("", "token")):
        with pytest.raises(UserError, match=cause):
            train(site, token)
    site.trainings.stop(waiting)
    assert "cancelled" in waiting.error


def test_runs_are_bounded_and_go_when_their_visitor_does(site):
    home = site.shelf(ADA).home
    for number in range(visitors.RUNS_EACH):
        (home / str(number)).mkdir(parents=True)
    with pytest.raises(UserError, match="Delete one"):
        train(site, ADA)
    site.tidy()
    assert home.exists()
    os.utime(home.parent, (0, time.time() - visitors.KEEP_HOURS * 3600 - 1))
    site.tidy()
    assert not home.exists()


def test_visitors_see_no_paths_and_text_stays_text(site):
    assert (
        site.wording("No such file: '/home/ada/w.pt' or C:\\Users\\ada") == "No such file: '…' or …"
    )
    assert "<img" not in markup.notice("error", "`<img src=x>`") + markup.table(
        ["<img>"], [["<img>"]]
    )
