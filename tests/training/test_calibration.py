import pytest
import torch

from mnist_app.training.calibration import calibrate


def test_it_recovers_a_known_temperature_but_only_unseen_images_make_a_model_surer():
    torch.manual_seed(0)
    logits = torch.randn(20_000, 10) * 3
    labels = torch.multinomial(logits.softmax(dim=1), 1)[:, 0]
    assert calibrate(logits / 2, labels)[0] == pytest.approx(0.5, rel=0.06)
    assert calibrate(logits / 2, labels, unseen=False)[0] == 1


def test_a_confident_model_is_never_unsure_at_90_percent():
    labels = torch.arange(200) % 10
    assert calibrate(20 * torch.eye(10)[labels], labels)[1] == 0.9
