import torch

from mnist_app.data.augment import augment


def test_augmentation_never_mirrors():
    torch.manual_seed(0)
    images = torch.zeros(20, 1, 28, 28)
    images[..., 4:10] = 1
    assert augment(images)[..., 14:].mean() < 0.05
