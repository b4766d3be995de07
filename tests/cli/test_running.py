"""`evaluate` gives no score on images that the run has learnt from."""

import json

import numpy as np
import pytest

from mnist_app.cli import main
from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.reading import evaluation
from mnist_app.runs import saving, store
from mnist_app.runs.shelf import Shelf, shipped
from tests.runs.making import carry_out, drawing_file, request_for


@pytest.fixture
def evaluate(capsys):
    def evaluate(*words):
        main(["evaluate", *map(str, words), "--json"])
        output = capsys.readouterr()
        return json.loads(output.out) if output.out else output.err

    return evaluate


def copy_of_my_module(**fields):
    folder = shipped()["MyModule"]
    run = store.read(folder).with_(test_accuracy=None, trained_elsewhere=True, **fields)
    return Shelf().add("mine", store.contents(folder) | saving.record_of(run))


@pytest.mark.parametrize("flag", ["learnt_test", "test_unknown"])
@pytest.mark.parametrize("words", [[], ["mnist"]])
def test_a_run_without_unlearnt_test_images_is_not_scored_on_them(evaluate, flag, words):
    folder = copy_of_my_module(**{flag: True})
    assert "mine has no test score, as it has" in evaluate(*words, "--run", "mine")
    with pytest.raises(UserError, match="no test score"):
        evaluation.robustness(folder)


def test_mnists_training_images_in_a_file_are_left_out(evaluate, tmp_path):
    mnist = Dataset()
    rows = mnist.train[:30] + mnist.validation[:5] + mnist.test[:20]
    table = np.column_stack([rows.labels, rows.images.flatten(1)])
    np.savetxt(tmp_path / "digits.csv", table, "%d", ",")
    score = evaluate(tmp_path / "digits.csv", "--run", "MyModule")
    assert (score["count"], score["learnt"]) == (25, 30)
    copy_of_my_module()  # which may have learnt the validation images too
    assert evaluate(tmp_path / "digits.csv", "--run", "mine")["learnt"] == 35


def test_of_the_drawings_that_it_trained_on_only_those_held_back_are_scored(evaluate, tmp_path):
    path = drawing_file(tmp_path / "shapes.jsonl", each=8)
    name = carry_out(request_for("MyModule", sources.load([str(path)]), epochs=1)).name
    score = evaluate(path, "--run", name)
    assert (score["count"], score["learnt"]) == (3, 21)
    score = evaluate(drawing_file(tmp_path / "new.jsonl", first_seed=50), "--run", name)
    assert (score["count"], score["learnt"]) == (15, 0)
