"""Rules whose breaking raises no error, each with a value that can be worked out on paper."""

import json

import pytest
import torch
from torch import nn

from mnist_app.adopting import live
from mnist_app.data.augment import augment
from mnist_app.data.dataset import Dataset, Split
from mnist_app.reading import doubt
from mnist_app.reading.evaluation import Score
from mnist_app.reading.inside import look_inside
from mnist_app.runs import store
from mnist_app.runs.classifier import Classifier, Predictor, Wiring
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import exports, texts
from mnist_app.training import scoring
from mnist_app.training.calibration import calibrate
from mnist_app.training.curves import TrainingCurve
from mnist_app.training.following import validate
from mnist_app.training.health import Health
from mnist_app.training.loop import Step


def test_scribbles_are_left_out_of_the_training_curve():
    curve = TrainingCurve(1, 1)
    curve.add(Step(1, torch.tensor([[0.0, 9], [0, 9]]), torch.tensor([[0, 1], [0.5, 0.5]])))
    assert curve.points()[0].accuracy == 1


def test_an_update_is_that_of_one_step():
    layer = nn.Linear(2, 2)
    health = Health(layer, torch.ones(1, 2))
    layer.weight.data *= 5
    health.before_step()
    layer.weight.data *= 2
    health.after_step(1)
    assert (health.layers[0].vitals[0].update, health.layers[0].moved) == (0.5, 0.9)


def test_augmentation_never_mirrors():
    torch.manual_seed(0)
    images = torch.zeros(20, 1, 28, 28)
    images[..., 4:10] = 1
    assert augment(images)[..., 14:].mean() < 0.05


def test_a_digit_in_a_number_must_be_surer():
    assert not doubt.is_unsure(0.9, 0.8, doubt.factor(1, in_number=False))
    assert doubt.is_unsure(0.9, 0.8, doubt.factor(1, in_number=True))


def test_doubt_is_not_sure_and_wrong_and_miscalibrations_do_not_cancel():
    score = Score()
    score.add("1", "7", 0.3, unsure=True)
    score.add("1", "1", 0.7, unsure=False)
    assert score.as_json()["sure_and_wrong"] == 0
    assert score.as_json()["calibration_error"] == pytest.approx(0.3)


def test_evidence_adds_up_to_the_lead_of_a_linear_model():
    torch.manual_seed(0)
    classifier = Classifier(nn.Linear(784, 3, bias=False), Wiring((784,), 0, 1))
    inside = look_inside(Predictor(classifier, 1, 0.5, "abc"), torch.rand(1, 28, 28))
    torch.testing.assert_close(inside.evidence.sum(), inside.logits.max() - inside.logits.mean())


def test_names_in_a_readme_stay_text():
    assert texts._as_text("<b>*") == "&#60;b&#62;&#42;"


def test_a_manifest_cannot_remove_a_file_outside_its_folder(tmp_path):
    (tmp_path / "mine").write_bytes(b"mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / exports.MANIFEST).write_text(
        json.dumps({"../mine": exports._hash(b"mine")})
    )
    exports._replace({"README.md": b""}, tmp_path / "out")
    assert (tmp_path / "mine").exists()


def test_a_confident_model_is_never_unsure_at_90_percent():
    labels = torch.arange(200) % 10
    assert calibrate(20 * torch.eye(10)[labels], labels)[1] == 0.9


def test_the_curve_is_of_validation_images_and_never_of_test_images():
    torch.manual_seed(0)
    model, sample = Classifier(nn.Linear(784, 10), Wiring((784,))), Dataset().validation[:500]
    loss = nn.functional.cross_entropy(model(sample.images / 255), sample.labels).item()
    assert validate(model, Dataset(), 0, "cpu")[0].loss == pytest.approx(loss, abs=1e-4)


def test_confusion_has_a_row_for_each_label_and_the_boldest_mistake_comes_first():
    run = store.read(shipped()["MyModule"]).with_(classes=("a", "b"))
    test = Split(torch.zeros(2, 1, 28, 28).byte(), torch.tensor([0, 0]))
    fields = scoring._tested(run, torch.tensor([[0.0, 1], [0, 3]]), test, torch.zeros(2))
    assert fields["confusion"] == [[0, 2], [0, 0]]
    assert fields["mistakes"][0][3] > fields["mistakes"][1][3]


def test_the_checkup_refuses_logits_that_are_not_numbers():
    layer = nn.Linear(784, 10)
    nn.init.constant_(layer.bias, torch.nan)
    assert "NaN" in live.check(layer, 10).errors[0].message
