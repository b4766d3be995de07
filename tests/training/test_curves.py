import torch

from mnist_app.training.curves import TrainingCurve
from mnist_app.training.loop import Step


def test_scribbles_are_left_out_of_the_training_curve():
    curve = TrainingCurve(1, 1)
    curve.add(Step(1, torch.tensor([[0.0, 9], [0, 9]]), torch.tensor([[0, 1], [0.5, 0.5]])))
    assert curve.points()[0].accuracy == 1
