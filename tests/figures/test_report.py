import shutil
from dataclasses import replace

import pandas as pd
import pytest
import torch

from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.figures import report, subjects
from mnist_app.runs.shelf import shipped
from tests.runs.making import OUTLINES, carry_out, drawing_file, request_for
from tests.support import ROOT

OF_ANY_RUN = {"examples", "counts", "batch", "curves", "outputs", "diagram", "filters", "map"}


def texts(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def test_an_older_run_has_what_it_recorded_and_says_what_is_missing():
    state = torch.get_rng_state()
    made = report.of_runs([ROOT / "tests/runs/format-1/built"])
    assert torch.equal(state, torch.get_rng_state())
    assert made.figures.keys() >= OF_ANY_RUN | {"confusion"}
    assert made.epochs.empty
    assert any("did not record each epoch" in note for note in made.notes)
    for name, figure in made.figures.items():
        axes = figure.axes[0]
        assert figure.get_suptitle() and axes.get_xlabel() and axes.get_ylabel(), name


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_of_odd_classes_is_written_whole_and_its_names_stay_text(tmp_path):
    names = dict(zip([r"$\oops{$", "=1+1", "猫"], OUTLINES.values(), strict=True))
    shapes = drawing_file(tmp_path / "$a$.jsonl", {k: [v] for k, v in names.items()}, each=16)
    folder = carry_out(request_for("MyModule", sources.load([str(shapes)]), epochs=2, freeze="fc1"))
    made = report.of_runs([folder])
    assert made.epochs["epoch"].tolist() == [1, 2]
    assert sum(text.startswith("frozen") for text in texts(made.figures["diagram"])) == 1
    files = made.save(tmp_path / "new/report")
    assert sorted(files) == sorted(path.name for path in (tmp_path / "new/report").iterdir())
    assert {f"run-1-{name}.png" for name in OF_ANY_RUN | {"epochs", "effect"}} <= {*files}
    confusion = pd.read_csv(tmp_path / "new/report/run-1-confusion.csv")
    assert "'=1+1" in confusion.columns and "'=1+1" in confusion["true class"].tolist()


def test_no_score_on_learnt_images_is_shown_as_a_test_score():
    subject = subjects.of_run(shipped()["MyModule"], alone=True)
    made = report.make(
        [replace(subject, run=subject.run.with_(learnt_test=True, test_accuracy=None))]
    )
    assert not {"confusion", "mistakes", "classes"} & {*made.figures, *made.tables}
    assert "perhaps learnt" in made.figures["outputs"].get_suptitle()
    assert any("has learnt from the test images" in note for note in made.notes)


def test_a_run_that_came_without_its_examples_still_shows_its_model(tmp_path):
    folder = shutil.copytree(ROOT / "tests/runs/format-2/runs/own-classes", tmp_path / "shared")
    (folder / "examples.safetensors").unlink()
    made = report.of_runs([folder])
    assert {"diagram", "filters"} <= made.figures.keys() and "examples" not in made.figures
    assert any("without its examples" in note for note in made.notes)


def test_a_comparison_executes_no_source(tmp_path):
    for name in ("a", "b"):
        shutil.copytree(shipped()["MyModule"], tmp_path / name)
        (tmp_path / name / "source/my_module.py").write_text("raise SystemExit")
    assert [*report.of_runs([tmp_path / "a", tmp_path / "b"]).figures] == ["curves", "setting"]


def test_a_name_is_no_path_and_a_file_is_no_folder(tmp_path):
    made = report.Report("../up", tables={"runs": pd.DataFrame({"a": [None, 1.5]})})
    assert made.save(tmp_path / "in") == ["___up-runs.csv"]
    with pytest.raises(UserError, match="cannot be saved"):
        made.save(tmp_path / "in/___up-runs.csv")
