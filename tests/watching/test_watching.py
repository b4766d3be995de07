import copy
import gc
import json
import urllib.request
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

import mnist_app
from mnist_app.adopting import live
from mnist_app.errors import UserError
from mnist_app.runs import store, wording
from mnist_app.runs.shelf import Shelf
from mnist_app.watching import history
from mnist_app.watching.loop import Loop
from mnist_app.watching.passes import Pass
from tests.watching import loops, model_loops
from tests.watching.loops import Net, digits, evaluate, train


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def watch(model, name=None):
    return mnist_app.watch(model, name, show=False)


def saved(watched):
    return store.read(Shelf().find(watched.run))


def places():
    owners = [F, torch.Tensor, torch.autograd, nn.Module, DataLoader, Net]
    owners.append(torch.optim.lr_scheduler.LRScheduler)
    callables = [{k: v for k, v in vars(owner).items() if callable(v)} for owner in owners]
    return [*callables, dict(nn.modules.module._global_forward_hooks)]


def two_features():
    points = torch.randn(200, 2)
    return [(points, (points[:, :1] > 0).float())] * 40


def test_the_result_is_a_run_that_answers_as_the_model_does():
    model = Net(hidden=20, dropout=0.25)
    batches = [((x - 0.1307) / 0.3081, y) for x, y in digits()]
    tests = [((x - 0.1307) / 0.3081, y) for x, y in digits("test", 10_000, 5000)]
    with watch(model, "mine") as watched:
        train(model, batches=batches * 2)
        correct = evaluate(model, tests)
    run = saved(watched)
    assert (watched.run, watched.findings, run.notes) == ("mine", [], [])
    assert run.arguments == {"hidden": "20", "dropout": "0.25"}
    assert (run.wiring.mean, run.wiring.std) == (0.1307, 0.3081)
    assert run.test_accuracy == pytest.approx(correct / 10_000, abs=3e-4)
    assert [(point.epoch, point.accuracy) for point in run.curves.test] == [(2, correct / 10_000)]
    assert (run.validation_accuracy, run.calibrated) == (None, False)
    assert wording.training(run) == "own loop, 120 steps, sgd 0.1, batch 16"
    assert [layer.name for layer in run.health if layer.moved] == ["first", "last"]


def test_a_sequential_on_flat_bytes_is_saved():
    model = nn.Sequential(*(nn.Linear(*sizes) for sizes in [(784, 12), (12, 10)]))
    batches = [(x.flatten(1) * 255, y) for x, y in digits()]
    with watch(model) as watched:
        train(model, torch.optim.Adam(model.parameters(), 1e-4), batches)
    wiring = saved(watched).wiring
    assert (wiring.shape, wiring.mean, wiring.std) == ((784,), 0, 1 / 255)


def test_a_loop_that_learnt_from_test_images_has_no_score_even_later():
    model = Net()
    with watch(model):
        loops.one_test_image_among_the_others(model)
    with watch(model) as watched:
        train(model, batches=[(2 * x - 1, y) for x, y in digits()])
    assert wording.score(saved(watched)) == "no test score, as it has learnt from the test images"


def test_a_block_that_is_entered_again_trains_on():
    model = Net()
    with (block := watch(model)):
        loops.zero_grad_forgotten(model)
    assert [finding.kind for finding in block.findings] == ["no-zero-grad"]
    with block:
        train(model)
        evaluate(model, digits(count=64))  # what it has learnt is no validation
    run = saved(block)
    assert (block.run, block.findings, run.watched.steps) == ("Net-2", [], 120)
    assert (len(run.curves.training), run.curves.validation) == (120, [])


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_early_end_keeps_the_model_and_takes_every_hook_off(error):
    model = Net()
    train(model)  # PyTorch changes some of these itself, on first use
    before = places()

    def stop():
        loops.forward_called_directly(model)
        raise error

    with pytest.raises(error), watch(model) as watched:
        stop()
    assert places() == before
    assert saved(watched).stopped
    weights = store.weights_of(Shelf().find(watched.run))
    assert torch.equal(weights["last.weight"], model.last.weight)


def test_a_fault_of_ours_does_not_end_the_training(monkeypatch, capsys):
    monkeypatch.setattr(Loop, "stepped", lambda *args: 1 / 0)
    model, steps = Net(), []
    with watch(model) as watched:
        train(model, then=lambda: steps.append(1))
    assert (len(steps), watched.run) == (60, None)
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_a_model_that_its_source_does_not_make_gets_findings_and_the_reason(capsys):
    model = Net()
    model.dropout = type("Own", (nn.Tanh,), {})()
    with watch(model) as watched:
        loops.zero_grad_forgotten(model)
    assert (watched.run, len(watched.findings)) == (None, 1)
    assert "There is no run" in capsys.readouterr().err


def test_the_usual_diagnoses_apply():
    model = Net()
    with watch(model) as watched:
        train(model, torch.optim.SGD(model.parameters(), 1e-6))
    assert [diagnosis.kind for diagnosis in saved(watched).diagnoses] == ["rate-too-low"]


def test_the_page_shows_a_decision_boundary_and_why_there_is_no_pad(monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    monkeypatch.setattr("mnist_app.ui.watch_page.LAST_LOOK_SECONDS", 0)
    model = nn.Linear(2, 1)
    with mnist_app.watch(model) as watched:
        train(model, batches=two_features(), criterion=F.binary_cross_entropy_with_logits)
        with urllib.request.urlopen(watched.screen.url + "value") as reply:
            assert json.load(reply)["runs"]["Linear"]["training"]
    last = watched.screen.value
    cells = last["boundary"]["cells"]
    assert (cells[0][24], cells[-1][24]) == (0, 1)
    assert "no pad" in last["summary"]
    assert (watched.run, watched.findings) == (None, [])


def test_memory_stays_flat(monkeypatch):
    monkeypatch.setattr(history, "MAX_POINTS", 8)
    monkeypatch.setattr(history, "MAX_EPOCHS", 2)
    model, batches = nn.Linear(3, 1), [(torch.randn(4, 3), torch.randn(4, 1))] * 300

    def alive():
        gc.collect()
        kinds = (torch.Tensor, history.Stretch, Pass)
        return sum(type(one) in kinds for one in gc.get_objects())

    def test():
        F.mse_loss(model(batches[0][0] + 1), batches[0][1])

    with watch(model):
        train(model, batches=batches, criterion=F.mse_loss, then=test)
        before = alive()
        train(model, batches=batches * 3, criterion=F.mse_loss, then=test)
        assert alive() <= before + 8


def test_the_model_is_not_kept_alive():
    with watch(model := nn.Linear(2, 1)):
        train(model, batches=two_features(), criterion=F.mse_loss)
    model = weakref.ref(model)
    gc.collect()
    assert model() is None


def test_bad_arguments_are_refused_before_the_training():
    with pytest.raises(UserError, match="not a class"):
        watch(Net)
    with pytest.raises(UserError, match="cannot be a path"):
        watch(Net(), "../up")


def test_a_part_that_learnt_test_images_leaves_the_whole_no_score():
    whole = nn.Sequential(part := Net())
    with watch(part):
        loops.one_test_image_among_the_others(part)
    assert live.adopted(whole).no_score == "it has learnt from the test images"
    with watch(whole) as watched:
        train(whole)
    assert saved(watched).test_accuracy is None


def test_a_whole_that_learnt_test_images_leaves_its_part_no_score():
    whole = nn.Sequential(part := Net())
    with watch(whole):
        loops.one_test_image_among_the_others(whole)
    assert live.adopted(part).no_score == "it has learnt from the test images"


def test_a_discriminator_needs_no_excuse():
    with watch(model := model_loops.a_discriminator.make()) as watched:
        model_loops.a_discriminator(model)
    assert (watched.run, watched.results[0].summary) == (None, "The discriminator was trained.")


@pytest.mark.parametrize("trains_on", [True, False])
def test_it_is_said_if_the_script_tested_other_weights_than_are_saved(trains_on, capsys):
    with watch(model := Net()):
        train(model)
        best = copy.deepcopy(model)
        if trains_on:
            train(model)
        evaluate(best)
    assert ("load_state_dict" in "".join(capsys.readouterr())) == trains_on
