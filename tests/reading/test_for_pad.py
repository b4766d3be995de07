from functools import partial

import torch

from mnist_app.data.classes import DIGITS
from mnist_app.reading.answer import read_strokes
from mnist_app.reading.distortion import Distortion
from mnist_app.reading.for_pad import for_pad
from mnist_app.runs.classifier import Predictor
from tests.support import strokes


def sure_unless_noisy(images):
    is_clean = images[:, 0, 0].sum(dim=1, keepdim=True) == 0  # its top row
    return 20 * is_clean * torch.eye(10)[2]


def test_a_distortion_that_the_model_doubts_makes_the_answer_unsure():
    read, model = partial(read_strokes, strokes("2")), Predictor(sure_unless_noisy, 1, 0.8, DIGITS)
    assert not for_pad(read, Distortion(shift=1), model)["unsure"]
    spoilt = for_pad(read, Distortion(noise=0.5), model)
    assert spoilt["unsure"] and spoilt["digits"][0]["unsure"]
