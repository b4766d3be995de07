import pytest
import torch
from torch import nn

from mnist_app.data.dataset import Dataset
from mnist_app.reading.feature_map import feature_map, features
from mnist_app.runs.classifier import Classifier, Wiring


@pytest.fixture(scope="module")
def digits():
    split = Dataset().validation[:400]
    return split.images / 255, split.labels


@pytest.fixture(scope="module")
def found(digit_net, digits):
    return feature_map(digit_net.classifier, digits[0][:300])


def network(units):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Flatten(), nn.Linear(784, units), nn.Tanh(), nn.Linear(units, 10))
    return Classifier(layers, Wiring())


def test_images_of_a_class_lie_together(found, digits):
    labels = digits[1][:300]
    neighbour = torch.cdist(found.points, found.points).fill_diagonal_(9).argmin(dim=1)
    assert (labels[neighbour] == labels).float().mean() > 0.95
    assert found.points.min().item() == pytest.approx(0, abs=1e-6)
    assert found.points.max().item() == pytest.approx(1)


def test_the_same_images_give_the_same_map(found, digit_net, digits):
    assert torch.equal(feature_map(digit_net.classifier, digits[0][:300]).points, found.points)


def test_a_new_image_is_placed_among_its_class_and_a_known_one_on_itself(found, digit_net, digits):
    images, labels = digits
    places = found.place(features(digit_net.classifier, images[300:]))
    neighbour = torch.cdist(places, found.points).argmin(dim=1)
    assert (labels[neighbour] == labels[300:]).float().mean() > 0.95
    assert torch.allclose(found.place(found.features[:20]), found.points[:20], atol=1e-3)


@pytest.mark.parametrize(("units", "count"), [(8, 1), (8, 2), (8, 3), (8, 7), (1, 30)])
def test_few_images_or_units_still_give_a_map(digits, units, count):
    found = feature_map(network(units), digits[0][:count])
    assert found.points.shape == (count, 2)
    assert ((found.place(found.features) - 0.5).abs() <= 0.501).all()


def test_a_dead_model_puts_every_image_in_one_place(digits):
    dead = network(8)
    nn.init.zeros_(dead.module[1].weight)
    assert feature_map(dead, digits[0][:30]).points.unique().tolist() == [0.5]
