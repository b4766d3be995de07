from mnist_app.runs.shelf import shipped
from mnist_app.ui.train import summary
from mnist_app.ui.train.pulse import shown_to


def shown(caller, *names):
    return shown_to(caller.site, caller.access, list(names))


def test_the_heading_names_what_is_shown_and_scores_only_one_run(caller):
    assert summary.heading(shown(caller)) == "<h2>No run shown</h2>"
    one, two = (
        summary.heading(shown(caller, *n)) for n in (["MyModule"], ["MyModule", "DigitNet"])
    )
    assert "<h2>MyModule</h2>" in one and "10,000 test images" in one
    assert "2 runs" in two and "MyModule, DigitNet" in two and "test-accuracy" not in two


def test_runs_that_do_not_fit_are_named(caller, copy_run):
    for name in "ab":
        copy_run("MyModule", name)
    seven = shown(caller, *shipped(), "a", "b")
    assert "Left out: b." in summary.remarks(seven, caller.site)
    assert summary.comparison(seven).count("<button") == 6


def test_a_damaged_run_is_named_and_can_be_deleted(caller, copy_run, home):
    copy_run("MyModule", "broken")
    (home / "runs/broken/run.json").write_text("{")
    broken = shown(caller, "broken")
    assert broken.only == "broken" and "notice error" in summary.remarks(broken, caller.site)
