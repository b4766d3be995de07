import pytest

from mnist_app.figures import subjects
from mnist_app.runs.record import Curves, Epoch, Point
from mnist_app.runs.shelf import shipped


@pytest.mark.parametrize("doubt", [None, "learnt_test", "test_unknown"])
def test_a_loops_own_test_scores_are_kept_only_if_it_has_not_learnt_those_images(doubt):
    history = {"epochs": [Epoch(epoch=1, test_accuracy=1)], "curves": Curves(test=[Point(1, 0, 1)])}
    run = subjects.unsaved("Net", **history, **({doubt: True} if doubt else {}))
    assert bool(run.epochs[0].test_accuracy) == bool(run.curves.test) == (doubt is None)


def test_the_diagram_marks_a_layer_that_the_source_itself_freezes():
    steps = subjects.of_run(shipped()["QuickNet"], alone=True).network["steps"]
    frozen = [step["frozen"] for step in steps if step["parameters"]]
    assert frozen[0] and not any(frozen[1:])
