import signal

import nbconvert
import nbformat
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import mnist_app
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from mnist_app.ui import watching
from mnist_app.ui.watch_page import value_of
from tests import jupyter
from tests.watching import makers


def classifier():
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 10))


def train(model, loader=None, steps=20):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _, (images, labels) in zip(range(steps), loader or mnist_app.loaders()[0], strict=False):
        makers.step(optimizer, F.cross_entropy(model(images), labels))


@pytest.mark.parametrize("case", [makers.autoencoder, makers.vae, makers.gan])
def test_a_model_that_makes_images_shows_them_and_learns_as_it_would_alone(case, monkeypatch):
    shown = []

    class Screen:
        def show(self, models, warnings, *summary):
            shown.append(value_of(models, warnings))

        end = show

    monkeypatch.setattr(watching.Watch, "_open", lambda watch: setattr(watch, "screen", Screen()))
    torch.manual_seed(0)
    alone, train_alone = case()
    train_alone(40)
    state = torch.get_rng_state()
    torch.manual_seed(0)
    model, train_watched = case()
    with mnist_app.watch(model) as watched:
        train_watched(40)
    assert torch.equal(state, torch.get_rng_state())
    torch.testing.assert_close(model.state_dict(), alone.state_dict(), rtol=0, atol=0)
    assert (shown[-1]["warnings"], watched.run) == ([], None)

    first, last = ([*value["strips"].values()] for value in (shown[0], shown[-1]))
    assert len(first) == (1 if case is makers.gan else 2)
    assert first[:-1] == last[:-1] and first[-1] != last[-1]  # the inputs stay; the outputs learn
    report = mnist_app.report(watched)
    assert {"made", "curves"} <= report.figures.keys() and "confusion" not in report.figures


def test_ctrl_c_while_saving_loses_nothing(monkeypatch):
    def interrupted(*arguments, keep=watching.keep):
        signal.raise_signal(signal.SIGINT)
        return keep(*arguments)

    monkeypatch.setattr(watching, "keep", interrupted)
    model = classifier()
    with pytest.raises(KeyboardInterrupt), mnist_app.watch(model, "mine", show=False) as watched:
        train(model)
    assert Shelf().find(watched.run).name == "mine"


@pytest.mark.parametrize(
    ("error", "ending"),
    [(SystemExit(0), None), (SystemExit(2), "It ended early, with SystemExit.")],
)
def test_only_an_exit_that_failed_is_an_early_end(error, ending):
    model = classifier()
    with pytest.raises(SystemExit), mnist_app.watch(model, show=False) as watched:
        train(model, steps=5)
        raise error
    assert store.read(Shelf().find(watched.run)).ending == ending


def test_an_error_before_any_step_is_left_to_speak_for_itself(capsys):
    model = classifier()
    with pytest.raises(RuntimeError), mnist_app.watch(model, show=False):
        model(torch.zeros(2, 5))
    assert capsys.readouterr().err == ""


def test_a_name_that_is_a_path_is_refused_before_any_training():
    with pytest.raises(UserError, match="cannot be a path"):
        mnist_app.watch(classifier(), "../up")


def test_weights_that_moved_out_of_sight_are_not_called_untrained(capsys):
    model = nn.Linear(2, 2)
    with mnist_app.watch(model, show=False):
        F.linear(torch.ones(1, 2), model.weight).sum().backward()
        torch.optim.SGD(model.parameters(), 0.1).step()
    assert "moved" in capsys.readouterr().err


def test_a_watch_within_the_command_saves_its_model_once():
    first, second, third = classifier(), classifier(), classifier()
    with watching.Watch(None, None, show=False) as command:
        train(first)
        with mnist_app.watch(second, "inner") as inner:
            train(second)
        train(third)
    assert [result.run for result in command.results] == ["Sequential-1", "inner", "Sequential-2"]
    assert (inner.screen, watching.Watch.command) == (None, None)


def test_a_watch_is_not_reported_as_a_later_run_of_its_name():
    watches = []
    for steps in (10, 20):
        model = classifier()
        with mnist_app.watch(model, "mine", show=False) as watched:
            train(model, steps=steps)
        watches.append(watched)
        if steps == 10:
            Shelf().delete("mine")
    assert mnist_app.report(watches).tables["runs"]["test_error"].isna().tolist() == [True, False]


def test_the_summary_says_when_loading_was_sped_up(capsys):
    ours = mnist_app.loaders()[0]
    for loader, times in [(ours, 0), (torch.utils.data.DataLoader(ours.dataset, 64, True), 1)]:
        model = classifier()
        with mnist_app.watch(model, show=False):
            train(model, loader)
        assert capsys.readouterr().err.count("Loading was sped up") == times


@pytest.mark.slow
def test_a_notebook_that_is_run_with_no_browser_keeps_its_pictures(tmp_path):
    cells = [
        "import mnist_app\nfrom tests.watching import makers\nmodel, train = makers.vae()",
        "with mnist_app.watch(model):\n    train(30)",
        "with mnist_app.watch(model):\n    pass",
        "mnist_app.check(makers.layers(784, 9))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    _, trained, untrained, checked = jupyter.execute(notebook, tmp_path)
    assert "What VAE made of fixed images" in jupyter.pictures(trained)
    assert "Nothing was trained" in str(untrained)
    assert "widget-view" not in str([trained, untrained])
    assert len(jupyter.pictures(checked)) == 1
    page = nbconvert.HTMLExporter().from_notebook_node(notebook)[0]
    assert page.count('src="data:image/png;base64,') == 2
