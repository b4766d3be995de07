import base64
import shutil
import zipfile
import zlib

import pytest

from mnist_app.data.dataset import Dataset
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import static_training
from mnist_app.source.catalog import Model
from tests.sharing import runs


@pytest.mark.slow
@pytest.mark.parametrize("name", ["train", "validation", "test"])
def test_the_small_files_hold_the_apps_splits(name):
    mnist, split = static_training.mnist(), getattr(Dataset(), name)
    packed = [mnist.files[path] for path in mnist.settings["files"][name]]
    parts, end = [*map(zlib.decompress, packed)], 784 * static_training.IMAGES_PER_FILE
    assert b"".join(part[:end] for part in parts) == split.images.numpy().tobytes()
    assert list(b"".join(part[end:] for part in parts)) == split.labels.tolist()
    assert max(map(len, packed)) < 10**6


def test_what_the_page_leaves_out_of_a_recipe_is_said():
    run = store.read(shipped()["DigitNet"])
    recipe, (note,) = static_training.recipe_for(run)
    assert recipe == run.recipe.changed(styles=False, augment=False)
    assert "styles and augmentation" in note
    run = store.read(shipped()["MyModule"])
    assert static_training.recipe_for(run) == (run.recipe, [])


@pytest.mark.parametrize("change", [{"parent": "a"}, {"recipe": None}, {"data": {"fashion": 1}}])
def test_a_recipe_that_was_not_for_new_weights_on_mnist_gives_way(change):
    run = store.read(shipped()["MyModule"]).with_(origin={}, **change)
    recipe, notes = static_training.recipe_for(run)
    assert recipe == Recipe() and "usual recipe" in notes[-1]
    assert ("MNIST alone" in notes[0]) == ("data" in change)


TWO_FILES = {"train.py": runs.TWO_FILES.format("pass"), "blocks.py": runs.BLOCKS}


@pytest.mark.parametrize(
    "blueprint",
    [
        Blueprint("Net", "train", TWO_FILES, {"sizes": "(6,)"}),
        Blueprint("model", "model", {"model.py": runs.FUNCTION}, {"classes": "10"}),
    ],
)
def test_the_downloaded_source_builds_the_same_module(blueprint, tmp_path):
    download = static_training.download(blueprint, Wiring())
    file = tmp_path / download["file"]
    file.write_bytes(base64.b64decode(download["url"].partition(",")[2]))
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            archive.extractall(tmp_path)
    ours, theirs = blueprint.build(), Model.named(f"{tmp_path}/{download['model']}").blueprint()
    assert str(theirs.build()) == str(ours)


@pytest.mark.slow
def test_a_module_for_other_classes_learns_mnist_if_it_can(run_of, tmp_path, monkeypatch):
    monkeypatch.setattr(static_training, "SMALL_MODELS", ())
    (model,) = static_training.models(run_of("symbols"))
    assert model.files and model.settings["diagram"]["steps"][-1]["shape"] == "(N, 10)"
    assert "MNIST alone" in model.settings["notes"][0]

    fixed = shutil.copytree(run_of("symbols"), tmp_path / "fixed")
    (fixed / "source/model.py").write_text(runs.FUNCTION.replace("16, classes", "16, 3"))
    (model,) = static_training.models(fixed)
    assert not model.files and "ten classes: model.py, line 4" in model.settings["problem"]
