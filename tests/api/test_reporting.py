import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

import mnist_app
from mnist_app.adopting import live
from mnist_app.errors import UserError
from mnist_app.models import MyModule
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.runs.making import drawing_file


@pytest.fixture
def model():
    model = MyModule()
    model.load_state_dict(load_file(shipped()["MyModule"] / store.WEIGHTS))
    return model


def test_a_live_model_is_scored_as_its_run_was_and_has_no_history(model):
    state = torch.get_rng_state()
    report = mnist_app.report(model, image=3)
    assert torch.equal(state, torch.get_rng_state()) and model.training
    confusion = report.tables["confusion"].iloc[:, 1:].to_numpy().tolist()
    assert confusion == store.read(shipped()["MyModule"]).confusion
    assert report.epochs.empty and "not seen to learn" in report.notes[0]
    assert "image 3" in report.figures["effect"].get_suptitle()


def test_a_live_model_that_was_seen_to_learn_the_test_images_has_no_score(model):
    live.remember(model, live.Past(learnt_test=True))
    report = mnist_app.report(model, "MyModule")
    assert report.tables["runs"]["test_error"].isna().tolist() == [True, False]


def test_a_model_has_no_score_while_its_watch_is_still_open(model):
    images, labels = next(iter(mnist_app.loaders()[1]))
    with mnist_app.watch(model, show=False):
        nn.functional.cross_entropy(model(images.flatten(1)), labels).backward()
        torch.optim.SGD(model.parameters(), 0.1).step()
        assert live.adopted(model).no_score


def test_a_live_model_has_no_score_on_examples_that_it_may_have_learnt(tmp_path):
    shapes = drawing_file(tmp_path / "shapes.jsonl", each=8)
    report = mnist_app.report(nn.Linear(784, 3), data=shapes)
    assert "confusion" not in report.figures
    assert "24 training images" in report.figures["map"].get_suptitle()


def test_with_no_model_it_shows_the_data():
    assert [*mnist_app.report().figures] == ["examples", "counts"]


@pytest.mark.parametrize(
    ("subjects", "options", "words"),
    [
        (["Nobody"], {}, "no run named"),
        ([MyModule], {}, "Give a model, a watch"),
        ([nn.Linear(784, 3)], {}, "give its `data=`"),
        ([[]], {}, "is empty"),
        (["MyModule"], {"image": 10_000}, "no image 10000"),
        (["MyModule"], {"data": "fashion"}, "Leave `data` out"),
        ([], {"data": iter([])}, "by its name or path"),
        ([mnist_app.watch(MyModule())], {}, "seen no training"),
    ],
)
def test_bad_input_is_explained(subjects, options, words):
    with pytest.raises(UserError, match=words):
        mnist_app.report(*subjects, **options)


@pytest.mark.slow
def test_the_command_writes_the_files_that_it_names(cli, tmp_path):
    [line] = cli("report", "MyModule", "QuickNet", tmp_path / "out").json
    assert line["folder"] == str(tmp_path / "out")
    assert sorted(line["files"]) == sorted(path.name for path in (tmp_path / "out").iterdir())
    assert "MyModule_to_QuickNet-setting.png" in line["files"]


@pytest.mark.slow
def test_watching_and_drawing_start_without_matplotlib_and_scikit_learn():
    code = """import sys, mnist_app, mnist_app.ui.widget, mnist_app.ui.watch_widget
mnist_app.watch, mnist_app.draw, mnist_app.check
print({"matplotlib", "sklearn", "gradio"} & {*sys.modules})"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
