import hashlib

import pytest
import torch
from torchvision.datasets import MNIST

from mnist_app.data import mnist
from mnist_app.data.augment import augment
from mnist_app.data.generated import scribbles, styles, templates
from mnist_app.paths import bundled
from mnist_app.reading import answer
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped


def test_the_archives_are_the_originals():
    for name, md5 in MNIST.resources:
        assert hashlib.md5((bundled("assets/mnist") / name).read_bytes()).hexdigest() == md5
    assert mnist.load("train")[0].shape == (60_000, 1, 28, 28)
    assert mnist.load("test")[1][:5].tolist() == [7, 2, 1, 0, 4]


def test_a_template_has_corners_lifts_and_shared_ranges():
    segments = templates.sample("0~9,0 50,0 ; 50,100 | 0~9,70 60,70", 4)
    assert segments.shape == (4, 3 * templates.STEPS, 2, 2)
    assert torch.equal(segments[:, templates.STEPS - 1, 1], segments[:, templates.STEPS, 0])
    assert torch.equal(segments[:, 0, 0, 0], segments[:, 2 * templates.STEPS, 0, 0])
    assert len(segments[:, 0, 0, 0].unique()) == 4


def test_generated_digits_look_like_their_labels_to_a_model_that_never_saw_them():
    torch.manual_seed(0)
    images, labels = styles.digits(1000)
    guesses = answer.predict(store.load(shipped()["Convolutional"]), images).argmax(dim=1)
    assert [guesses[labels == digit].mode().values for digit in range(10)] == list(range(10))


@pytest.mark.parametrize(
    "generate",
    [
        lambda: styles.digits(100)[0],
        lambda: scribbles.scribbles(300),
        lambda: augment(mnist.to_unit(mnist.load("train")[0][:50])),
    ],
)
def test_generated_images_follow_the_seed_and_stay_in_range(generate):
    first, again, other = [(torch.manual_seed(seed), generate())[1] for seed in (1, 1, 2)]
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert first.min() >= 0 and first.max() <= 1.0001 and first.sum(dim=(1, 2, 3)).min() > 3
