"""Each lesson, run from its own link, shows what it says that it shows."""

from statistics import median

import pytest

from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.lessons import LESSONS
from mnist_app.reading import evaluation
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.source.setup import Library, Setup, make_requests
from mnist_app.training.request import from_run
from tests.runs.making import carry_out, drawing_file, wobbly

pytestmark = pytest.mark.slow

RATES, DECAY, ACTIVATIONS, STARTS, SHIFT, STYLES, OWN_HAND = (
    link for lesson in LESSONS for link in lesson.links.values()
)
EUROPEAN = {
    "1": [[(0, 65), (55, 0), (55, 100)]],
    "7": [[(0, 2), (62, 0), (36, 100)], [(14, 52), (80, 50)]],
    "0": [
        [(30, 0), (8, 15), (0, 50), (8, 85), (30, 100), (52, 85), (60, 50), (52, 15), (30, 0)],
        [(66, -4), (-6, 104)],
    ],
}


def follow(link):
    setup = Setup(link["model"], values=link, vary={link["vary"]: link["values"]})
    return [carry_out(request) for request in make_requests(setup, Library(Shelf())).values()]


def kinds(run):
    return [found.kind for found in run.diagnoses]


def share_read(folder, shapes):
    model, drawings = store.load(folder), [(label, n) for label in shapes for n in range(100, 120)]
    right = [read_strokes(wobbly(shapes[label], n), model).text == label for label, n in drawings]
    return sum(right) / len(right)


def test_learning_rate():
    flat, slow, good, wild = map(store.read, follow(RATES))
    updates = [median(v.update for v in run.health[0].vitals) for run in (flat, good)]
    assert kinds(flat) == ["rate-too-low"] and updates[0] < updates[1] / 1000
    assert flat.test_accuracy + 0.2 < slow.test_accuracy < 0.85 < good.test_accuracy
    assert kinds(wild) == ["diverged"] and wild.curves.training[-1].loss > 1000


def test_overfitting_and_weight_decay():
    free, decayed = map(store.read, follow(DECAY))
    for run in (free, decayed):
        assert run.curves.training[-1].accuracy > 0.98 and 0.7 < run.test_accuracy < 0.8
    losses = [point.loss for point in free.curves.validation[:-1]]
    assert losses[-1] > 1.8 * min(losses) and kinds(free) == ["overfitting"]
    assert decayed.curves.validation[-1].loss < 0.6 * free.curves.validation[-1].loss


def test_depth_and_initialisation():
    sigmoid, linear, relu = map(store.read, follow(ACTIVATIONS))
    assert kinds(sigmoid) == ["vanishing-gradients"] and not kinds(relu)
    assert sigmoid.test_accuracy < linear.test_accuracy < 0.93 < relu.test_accuracy

    zeros, usual, kaiming = map(store.read, follow(STARTS))
    assert kinds(zeros) == ["identical-units"] and zeros.test_accuracy < 0.12
    assert usual.curves.validation[1].accuracy < kaiming.curves.validation[1].accuracy - 0.2


def test_convolutions_under_shift():
    names = (SHIFT["run"], "Convolutional", "DigitNet")
    plain, convolutional, best = (
        dict(evaluation.robustness(shipped()[n])["shift"])[4] for n in names
    )
    assert plain < 0.4 and convolutional > 0.7 and best > 0.95


def test_styles_as_data_shift():
    without, styled = follow(STYLES)
    assert abs(store.read(without).test_accuracy - store.read(styled).test_accuracy) < 0.003
    assert share_read(without, EUROPEAN) < share_read(styled, EUROPEAN) - 0.2


def test_teaching_it_your_own_hand(tmp_path):
    parent, mine = shipped()[OWN_HAND["run"]], {"0": EUROPEAN["0"]}
    dataset = sources.load([str(drawing_file(tmp_path / "mine.jsonl", mine))], Dataset())
    child = carry_out(from_run(parent, dataset, {}))
    assert share_read(parent, mine) < 0.6 and share_read(child, mine) > 0.9
    on_mnist = store.read(child).changes[-1]
    assert on_mnist.after > on_mnist.before - 0.005
