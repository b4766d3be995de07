import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mnist_app.data.classes import DIGITS
from mnist_app.ink import pen
from mnist_app.reading.feature_map import features
from mnist_app.reading.inside import look_inside
from mnist_app.runs.classifier import Classifier, Predictor, Wiring
from mnist_app.ui.draw import inside_view
from tests.support import strokes

SEVEN = pen.from_strokes(strokes("7"))


class Functional(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.fc = nn.Conv2d(1, 4, 5), nn.Linear(4 * 12 * 12, 10)

    def forward(self, x):
        return F.log_softmax(self.fc(F.max_pool2d(F.relu(self.conv1(x)), 2).flatten(1)), dim=1)


class ByHand(nn.Module):
    def __init__(self):
        super().__init__()
        self.w = nn.Parameter(torch.randn(784, 10))

    def forward(self, x):
        return (x > 0).float() @ self.w


class Rows(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(28, 8, batch_first=True)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.fc = nn.Linear(8, 10)

    def forward(self, x):
        return self.fc(self.encoder(self.lstm(x)[0])[:, -1])


class Squeezed(Functional):
    def forward(self, x):
        return super().forward(x).squeeze()


def predictor(module, *shape, **wiring):
    classifier = Classifier(module, Wiring(shape or (1, 28, 28), **wiring))
    return Predictor(classifier, 2.0, 0.5, DIGITS).eval()


def test_functional_operations_are_steps_too():
    module = Functional()
    inside = look_inside(predictor(module), SEVEN)
    assert [(step.name, step.operations, step.output.shape) for step in inside.steps] == [
        ("conv1", ("Conv", "ReLU"), (4, 24, 24)),
        ("", ("MaxPool",), (4, 12, 12)),
        ("fc", ("Linear",), (10,)),
    ]
    assert torch.allclose(inside.steps[0].output, module.conv1(2 * SEVEN - 1).relu(), atol=1e-5)
    assert torch.equal(inside.filters, module.conv1.weight[:, 0])
    assert module.conv1.weight.grad is None


def test_a_linear_layers_weights_are_images():
    module = ByHand()
    inside = look_inside(predictor(module, 784), SEVEN)
    assert torch.equal(inside.filters[3].flatten(), module.w[:, 3])


def test_a_module_that_needs_a_batch_of_two_shows_one_image():
    inside = look_inside(predictor(Squeezed(), spare=True), SEVEN)
    assert inside.steps[0].output.shape == (4, 24, 24)


@pytest.mark.parametrize(
    "make",
    [
        lambda: predictor(Functional()),
        lambda: predictor(Squeezed(), spare=True),
        lambda: predictor(ByHand(), 784),
        lambda: predictor(Rows(), 28, 28),
        lambda: predictor(nn.Sequential(nn.Linear(784, 10), *[nn.Linear(10, 10)] * 40), 784),
        lambda: predictor(nn.AdaptiveAvgPool1d(10), 784),
    ],
)
def test_any_module_gets_a_page_with_its_raw_softmax(make):
    model = make()
    inside = look_inside(model, SEVEN)
    raw = model.classifier(SEVEN[None]).softmax(dim=1).max().item()
    page, _ = inside_view.page(inside, SEVEN, model(SEVEN[None])[0].detach(), model, "run")
    assert f"{min(raw, 0.999):.1%}" in page and page.count("<img") < 20
    batch = torch.stack([SEVEN, 1 - SEVEN])
    assert torch.allclose(
        features(model.classifier, batch)[0], features(model.classifier, batch[:1])[0], atol=1e-4
    )


def test_the_model_finds_two_sevens_more_alike_than_a_seven_and_a_one(digit_net):
    plain = pen.from_strokes(strokes("7")[:1])
    crossed, *others = features(
        digit_net.classifier, torch.stack([SEVEN, plain, pen.from_strokes(strokes("1"))])
    )
    assert crossed @ others[0] > crossed @ others[1]


def test_the_evidence_lies_on_the_ink_and_favours_the_answer(digit_net):
    evidence = look_inside(digit_net, SEVEN).evidence
    assert evidence.sum() > 0 and not evidence[SEVEN[0] == 0].any()


def test_evidence_adds_up_to_the_lead_of_a_linear_model():
    torch.manual_seed(0)
    classifier = Classifier(nn.Linear(784, 3, bias=False), Wiring((784,), 0, 1))
    inside = look_inside(Predictor(classifier, 1, 0.5, "abc"), torch.rand(1, 28, 28))
    torch.testing.assert_close(inside.evidence.sum(), inside.logits.max() - inside.logits.mean())
