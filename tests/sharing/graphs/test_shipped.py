"""If one of these fails, run `python -m mnist_app.cli.rebuild graphs`."""

import functools
import sys

import onnxruntime
import pytest
import torch

from mnist_app.errors import UserError
from mnist_app.models import MODELS
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped as shipped_runs
from mnist_app.sharing import graphs
from mnist_app.sharing.graphs import check, export, shipped, step, strokes
from mnist_app.sharing.static_training import recipe_for
from tests.runs.making import request_for


def job(name, **settings):
    run = store.read(shipped_runs()[name])
    return request_for(name).blueprint, run.wiring, recipe_for(run)[0].changed(**settings), 10


@pytest.mark.parametrize("name", MODELS)
def test_todays_built_in_models_need_no_tracing(name):
    found = shipped.read(shipped.key_of(*job(name, lr=0.5, epochs=7, seed=3, optimizer="sgd")))
    assert found.keys() == {*step.OPTIMIZERS, "evaluate", "read"}


@pytest.mark.parametrize(
    "setting", [{"batch_size": 7}, {"label_smoothing": 0.3}, {"freeze_norm": 1}, {"freeze": "fc1"}]
)
def test_a_setting_that_is_part_of_a_graph_needs_new_graphs(setting):
    assert not shipped.read(shipped.key_of(*job("QuickNet", **setting)))


def test_the_pen_is_todays():
    segments = torch.rand(9, 5, generator=torch.Generator().manual_seed(0)) * 2 + 1
    pen = onnxruntime.InferenceSession(shipped.read("pen")["pen"].SerializeToString())
    [image] = pen.run(None, {"segments": segments.numpy()})
    assert torch.from_numpy(image).allclose(strokes.Pen()(segments), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_they_train_as_todays_loop_does(name, monkeypatch):
    monkeypatch.setattr(check, "OPTIMIZERS", ("momentum", "adamw"))
    blueprint, wiring, recipe, classes = job(name)
    build = functools.partial(export.build, blueprint, wiring, recipe)
    found = shipped.read(shipped.key_of(*job(name)))
    assert check.differences(found, build, recipe, classes) is None


def test_without_pytorchs_private_names_only_new_modules_cannot_be_trained(monkeypatch):
    for name in ("proof", "check", "tracing", "graph"):
        monkeypatch.delitem(sys.modules, f"{graphs.__name__}.{name}", raising=False)
        monkeypatch.delattr(graphs, name, raising=False)
    monkeypatch.setitem(sys.modules, f"{graphs.__name__}.private", None)
    assert graphs.trainable(*job("MyModule")).files
    with pytest.raises(UserError, match="A browser cannot train"):
        graphs.trainable(*job("MyModule", batch_size=7))
