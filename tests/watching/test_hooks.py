import inspect
import re
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.functional import cross_entropy

from mnist_app.runs.record import Run
from mnist_app.training.diagnosis import diagnose
from mnist_app.watching.hooks import NOTHING, UNSEEN
from tests.watching import data_loops, loops, model_loops
from tests.watching.loops import Net, digits, followed, train

BOTH_WAYS = pytest.mark.parametrize("only", [True, False], ids=["block", "command"])
AT_THE_END = ("wrong-labels", "tested-on-train", "augmented-test", "unscaled", "trained-on-test")
RNG = np.random.default_rng(0)


def seeded(loop=None):
    torch.manual_seed(0)
    return getattr(loop, "make", Net)()


def named(hooks):
    return [(finding.kind, finding.line) for finding in hooks.findings]


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("loop", loops.RIGHT)
def test_a_right_loop_has_no_finding_and_gives_the_same_bits(loop):
    loop(alone := seeded(loop))
    random_state = torch.get_rng_state()
    for only in (True, False):
        model = seeded(loop)
        with followed(model if only else None) as hooks:
            loop(model)
        assert hooks.findings == []
        assert hooks.loops[id(model)].batches > 5
        assert all(map(torch.equal, model.parameters(), alone.parameters()))
        assert torch.equal(torch.get_rng_state(), random_state)


@BOTH_WAYS
@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("loop", loops.WRONG)
def test_a_mistake_is_named_with_its_line(loop, only):
    lines, first = inspect.getsourcelines(loop)
    marks = [(re.search(r"# (.*)", text), line) for line, text in enumerate(lines, first)]
    expected, model = [(mark[1], line) for mark, line in marks if mark], seeded(loop)
    with followed(model if only else None) as hooks:
        loop(model)
        early = named(hooks)
    assert named(hooks) == expected
    assert early == expected or expected[0][0] in AT_THE_END


@BOTH_WAYS
@pytest.mark.parametrize(
    ("loop", "task"),
    [
        (model_loops.a_denoising_autoencoder, "image"),
        (model_loops.a_vae, "image"),
        (model_loops.a_generator, "noise"),
        (model_loops.a_discriminator, "other"),
        (model_loops.a_critic_with_a_gradient_penalty, "other"),
        (model_loops.an_encoder_of_ten_features_and_its_decoder, "other"),
        (model_loops.a_model_that_returns_its_loss, "classes"),
        (data_loops.regression_on_a_column, "other"),
    ],
)
def test_each_kind_of_model_gets_a_curve_and_no_diagnosis(loop, task, only):
    model = seeded(loop)
    with followed(model if only else None) as hooks:
        loop(model)
    assert hooks.loops[id(model)].task == task
    for one in hooks.trained:
        assert len(one.curves().training) > 10
        assert diagnose(Run.model_construct(classes=("",) * 10, **one.record())) == []


def test_a_generator_is_not_given_the_discriminators_loss():
    model = seeded(model_loops.a_generator)
    with followed(model) as hooks:
        model_loops.a_generator(model)
    assert (hooks.trained[0].batches, [row.epoch for row in hooks.trained[0].epochs()]) == (
        60,
        [1, 2],
    )


@pytest.mark.slow
@BOTH_WAYS
@pytest.mark.parametrize("calls_itself", [True, False])
def test_lightning_is_followed_with_the_scores_that_it_logs(calls_itself, only):
    torch.manual_seed(0)
    with (
        followed(None)
        if not only
        else followed(model := model_loops.lightning_module(calls_itself)) as hooks
    ):
        model = model if only else model_loops.lightning_module(calls_itself)
        logged = model_loops.fit_with_lightning(model)
    (loop,) = hooks.trained
    assert (hooks.findings, loop.steps, loop.examples.tests_unlearnt()) == ([], 64, True)
    assert loop.model is (model if calls_itself else model.net)
    assert loop.epochs()[-1].model_dump(include=set(logged)) == pytest.approx(logged, abs=1e-4)


def test_a_loss_that_was_imported_before_the_watch_is_seen():
    with followed(model := seeded()) as hooks:
        train(model, criterion=lambda logits, y: cross_entropy(logits.softmax(1), y))
    assert [finding.kind for finding in hooks.findings] == ["wrong-loss"]


def test_a_gradient_scaler_changes_no_curve():
    def first_values(is_on):
        scaler, model = torch.amp.GradScaler("cpu", enabled=is_on), seeded()
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        with followed(model) as hooks:
            x, y = digits()[0]
            scaler.scale(-model(x).log_softmax(1)[range(16), y].mean()).backward()
            scaler.step(optimizer)
        return hooks.trained[0].curves().training, hooks.trained[0].health()[0].vitals

    assert first_values(True) == first_values(False)


def test_a_module_is_never_hashed():
    class Counted(Net):
        def __hash__(self):
            hashed.append(inspect.currentframe().f_back.f_code.co_filename)
            return id(self)

    hashed = []
    with followed(None) as hooks:
        train(Counted())
    assert hooks.trained
    assert [file for file in hashed if "mnist_app/watching" in file] == []


def test_our_own_calls_of_forward_disturb_no_generator():
    class Noisy(Net):
        def forward(self, x):
            return super().forward(x) + RNG.normal()

    states = []
    for is_watched in (False, True):
        RNG.bit_generator.state, model = np.random.default_rng(0).bit_generator.state, Noisy()
        with followed(model if is_watched else Net()) as hooks:
            train(model)
        for loop in hooks.trained:
            loop.twin.outputs()
        states.append(RNG.bit_generator.state)
    assert states[0] == states[1]


def test_a_warning_names_the_line_that_it_would_name_unwatched():
    def places():
        model = nn.Sequential(nn.Linear(3, 1))
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.optim.lr_scheduler.StepLR(optimizer, 1).step()
            F.mse_loss(model(torch.ones(4, 3)), torch.ones(4)).backward()
            nn.Softmax()(torch.ones(2, 2))
        return [(warning.filename, warning.lineno) for warning in caught]

    with followed(None):
        watched = places()
    assert watched == places()
    assert len(watched) == 3


@BOTH_WAYS
def test_weights_that_moved_unseen_are_not_called_untrained(only):
    model = seeded()
    with followed(model if only else None) as idle:
        torch.optim.SGD(model.parameters(), 0.1)
    assert idle.why_nothing() == NOTHING
    with followed(model if only else None) as hooks:
        weights = model.first.weight, model.last.weight
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        train(lambda x: F.linear(F.linear(x.flatten(1), weights[0]), weights[1]), optimizer)
    assert (hooks.trained, hooks.findings, hooks.why_nothing()) == ([], [], UNSEEN)


def test_steps_that_were_not_seen_leave_the_test_images_unknown():
    with followed(model := seeded()) as hooks:
        train(model, optimizer := torch.optim.SGD(model.parameters(), 0.1))
        train(lambda x: F.linear(x.flatten(1), model.first.weight), optimizer, digits("test"))
    assert not hooks.trained[0].examples.tests_unlearnt()


def test_what_the_check_up_finds_in_the_module_comes_first():
    model = nn.Sequential(Net(), nn.ReLU())
    with followed(model) as hooks:
        loops.zero_grad_forgotten(model)
    assert [finding.kind for finding in hooks.findings] == ["squashed-output", "no-zero-grad"]


def test_a_body_that_is_detached_on_purpose_is_not_cut_off():
    body, head = seeded(), nn.Linear(10, 10)
    optimizer = torch.optim.Adam([*body.parameters(), *head.parameters()])
    with followed(body) as hooks:
        train(lambda x: head(body(x).detach()), optimizer)
    assert hooks.findings == []


def test_a_graph_that_is_cut_inside_the_model_is_named_there():
    class Detached(Net):
        def forward(self, x):
            scores = super().forward(x).detach()
            return scores

    with followed(None) as hooks:
        train(Detached(), criterion=lambda out, y: F.cross_entropy(out, y).requires_grad_())
    assert [(one.kind, one.code[:6]) for one in hooks.findings] == [("cut-graph", "scores")]


class Direct(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(784, 10)

    def forward(self, x):
        return self.layer(x.flatten(1) + 0 * RNG.normal()).relu()


class NoLayers(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(784, 10))

    def forward(self, x):
        return F.log_softmax(x.flatten(1) @ self.weights, 1)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_a_model_whose_forward_is_followed_can_still_be_scripted_and_compiled():
    with followed(model := NoLayers()) as hooks:
        train(lambda x: model.forward(x), torch.optim.SGD(model.parameters(), 0.1))
        for other in (
            torch.jit.script(model),
            torch.compile(model, backend="eager", fullgraph=True),
        ):
            assert torch.equal(other(x := digits()[0][0]), model(x))
    assert hooks.trained[0].steps == 60


def test_a_look_at_a_few_images_is_not_added_to_the_score_before_it():
    with followed(model := seeded()) as hooks:
        train(model)
        for x, y in digits(count=1280, size=64)[15:]:
            F.cross_entropy(model(x), y)
        for x, _ in digits("test", 3, 1):
            model(x)
    assert hooks.trained[0].epochs()[-1].validation_count == 320


@BOTH_WAYS
@pytest.mark.parametrize(
    "make", [Direct, NoLayers, lambda: nn.Sequential(nn.Flatten(), nn.Linear(784, 10))]
)
def test_a_call_of_forward_itself_is_followed_from_the_first_batch(make, only):
    RNG.bit_generator.state, alike = (
        np.random.default_rng(0).bit_generator.state,
        np.random.default_rng(0),
    )
    with followed(model := make() if only else None) as hooks:
        model = model if only else make()
        train(lambda x: model.forward(x), torch.optim.SGD(model.parameters(), 0.1))
    assert hooks.trained[0].steps == 60
    if make is Direct:
        assert [one.code[:6] for one in hooks.findings] == ["return"]
        assert RNG.normal() == alike.normal(size=61)[-1]


def test_noise_in_forward_is_no_mistake():
    class Noisy(Net):
        def forward(self, x):
            return super().forward(x) + torch.randn(10)

    with followed(model := Noisy()) as hooks:
        train(model)
    assert hooks.findings == []


def test_wrong_labels_are_named_at_the_loss_however_the_batches_are_read():
    with followed(model := seeded()) as hooks:
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for x, y in digits(count=1500):
            logits = model(x)
            F.cross_entropy(logits, y.roll(1)).backward()
            optimizer.step()
            optimizer.zero_grad()
    assert [(one.kind, one.code[:7]) for one in hooks.findings] == [("wrong-labels", "F.cross")]


def test_the_whole_test_set_scored_in_numpy_makes_a_curve():
    ((x, y),) = digits("test", 10_000, 10_000)
    with followed(model := seeded()) as hooks:
        train(model)
        accuracy = (model(x).detach().numpy().argmax(1) == y.numpy()).mean()
    assert hooks.trained[0].epochs()[-1].test_accuracy == pytest.approx(accuracy)


@pytest.mark.slow
def test_a_compiled_step_gets_no_warning_about_our_code(recwarn):
    model = seeded()
    step = torch.compile(lambda x: model(x).sum().backward(), backend="aot_eager")
    with followed(model):
        step(digits()[0][0])
    assert [one for one in recwarn if "_getframe" in str(one.message)] == []
