import shutil
from dataclasses import replace

import pytest

from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import saving, store
from mnist_app.runs.shelf import shipped
from mnist_app.training import fine_tuning
from mnist_app.training.request import from_run
from tests.runs.making import OUTLINES, carry_out, drawing_file, request_for, wobbly
from tests.support import ROOT

pytestmark = pytest.mark.slow


def fine_tune(parent, *files, **settings):
    dataset = sources.load(list(map(str, files)), store.dataset_of(parent))
    return carry_out(from_run(parent, dataset, settings))


def test_corrections_are_learnt_and_mnist_is_not_forgotten(tmp_path):
    parent, odd_seven = shipped()["Convolutional"], [OUTLINES["house"]]
    folder = fine_tune(parent, drawing_file(tmp_path / "mine.jsonl", {"7": odd_seven}, each=16))
    run = store.read(folder)
    assert run.parent == "Convolutional" and run.data == {"mnist": 70_000, "mine.jsonl": 16}
    drawing = wobbly(odd_seven, 99)
    assert read_strokes(drawing, store.load(parent)).text != "7"
    assert read_strokes(drawing, store.load(folder)).text == "7"
    own, mnist = run.changes
    assert own == ("your held-back examples", 3, 0, 1)
    assert (mnist.size, mnist.before) == (10_000, store.read(parent).test_accuracy)
    assert mnist.after > mnist.before - 0.01  # a house is a very odd 7


def test_a_new_symbol_among_corrections_is_added_to_the_digits(tmp_path):
    parent, shapes = shipped()["QuickNet"], {"7": [OUTLINES["house"]], "star": [OUTLINES["star"]]}
    folder = fine_tune(parent, drawing_file(tmp_path / "mine.jsonl", shapes))
    run = store.read(folder)
    assert run.classes == (*"0123456789", "star") and run.test_count == 10_000
    assert run.test_accuracy > store.read(parent).test_accuracy - 0.015
    assert read_strokes(wobbly(shapes["star"], 99), store.load(folder)).text == "star"


def test_a_class_keeps_its_weights_when_others_come_and_go():
    parent = store.snapshot(shipped()["MyModule"])
    classes = ("9", "star", "2")
    module = fine_tuning.resized(parent.blueprint, parent.run, 3).build("cpu")
    fine_tuning.inherit(module, parent, classes)
    last = [key for key, weights in module.state_dict().items() if len(weights) == 3]
    assert len(last) == 2
    assert all(module.state_dict()[key][::2].equal(parent.weights[key][[9, 2]]) for key in last)


def test_with_no_new_data_it_trains_on():
    parent = carry_out(request_for("NeuralNetwork", epochs=1, train_size=500))
    before, after = store.read(parent), store.read(fine_tune(parent))
    assert after.curves.validation[0].accuracy == pytest.approx(before.test_accuracy, abs=0.08)
    assert after.test_accuracy > before.test_accuracy + 0.1


@pytest.mark.parametrize("parent", [shipped()["QuickNet"], ROOT / "tests/runs/format-1/built"])
def test_new_classes_get_a_new_last_layer(tmp_path, parent):
    """The second has no argument for its number of classes."""
    file = drawing_file(tmp_path / "shapes.jsonl")
    barely = store.weights_of(fine_tune(parent, file, epochs=1, lr=1e-9))
    theirs = store.weights_of(parent)
    kept = [key for key in theirs if theirs[key].dim() > 1 and len(theirs[key]) != 10]
    assert kept and all(barely[key].allclose(theirs[key], atol=1e-6) for key in kept)
    model = store.load(fine_tune(parent, file, epochs=60))
    for name, outline in OUTLINES.items():
        assert read_strokes(wobbly([outline], 99), model).text == name


def test_a_run_keeps_its_examples_and_sharing_leaves_them_out(tmp_path):
    file = drawing_file(tmp_path / "secret/shapes.jsonl", each=16)
    parent = carry_out(request_for("MyModule", sources.load([str(file)]), epochs=1, lr=1e-9))
    shutil.rmtree(file.parent)
    assert store.read(fine_tune(parent, epochs=1)).test_count == 6

    [mistake, *_] = store.read(parent).mistakes
    shared, whole = store.contents(parent), store.contents(parent, with_drawings=True)
    assert store.EXAMPLES in whole and mistake.pixels.encode() in whole[store.RECORD]
    assert store.EXAMPLES not in shared and mistake.pixels.encode() not in shared[store.RECORD]
    assert b"secret" not in b"".join(whole.values())
    saving.write(tmp_path / "copy", shared)
    assert store.load(tmp_path / "copy").warning is None
    with pytest.raises(UserError, match="came without its examples"):
        fine_tune(tmp_path / "copy")


def test_fine_tuning_scales_pixels_as_the_parent_did(home):
    parent = shutil.copytree(shipped()["MyModule"], home / "runs/imported")
    wiring = replace(store.read(parent).wiring, mean=0.1307, std=0.3081)
    saving.write(parent, saving.record_of(store.read(parent).with_(wiring=wiring)))
    assert store.read(fine_tune(parent, train_size=100)).wiring == wiring
