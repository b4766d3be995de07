import threading

import pytest

from mnist_app.errors import UserError
from mnist_app.hosting.training import Training
from mnist_app.ui.train import actions


@pytest.mark.parametrize("setup", [{"from": "mine"}, {"model": "run:mine"}, {"data": "run:mine"}])
def test_a_namesake_is_not_trained_from(caller, copy_run, setup):
    ids = {"mine": copy_run("MyModule", "mine")["id"]}
    copy_run("QuickNet", "mine")
    assert "That run is gone" in actions.start(caller, {"setup": setup, "ids": ids})


@pytest.mark.parametrize("action", [actions.report, actions.comparison_csv])
def test_a_download_is_of_the_runs_that_were_shown(caller, copy_run, action):
    everyone = {"runs": [copy_run("DigitNet", "other"), copy_run("MyModule", "mine")]}
    copy_run("QuickNet", "mine")
    with pytest.raises(UserError, match="That run is gone"):
        action(caller, everyone)
    for nothing in (None, {"runs": []}, {"runs": "mine"}):
        with pytest.raises(UserError, match="Show a finished run"):
            action(caller, nothing)


def test_a_series_gets_a_name_for_each_run_and_a_second_press_is_no_error(caller, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(Training, "run", lambda _: over.wait())
    series = {"setup": {"vary": "seed", "values": "1, 2"}}
    try:
        assert [actions.start(caller, series) for _ in range(2)] == ["", ""]
        assert "already training" in actions.start(caller, {"setup": {}})
    finally:
        over.set()
    [latest] = caller.site.trainings.latest.values()
    assert [one.name for one in latest.trainings] == ["MyModule-1", "MyModule-2"]
    latest.ticket.result()


def test_a_series_in_the_page_must_fit_on_the_plot(caller):
    seven = {"vary": "seed", "values": "1, 2, 3, 4, 5, 6, 7"}
    assert "up to 6 values" in actions.start(caller, {"setup": seven})
