import pytest

from mnist_app.errors import UserError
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
