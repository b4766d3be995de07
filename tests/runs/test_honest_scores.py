"""No score comes from images that the model may have learnt."""

import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torchvision import datasets, transforms

from mnist_app.adopting import their_data
from mnist_app.adopting.adopting import Import, adopt
from mnist_app.adopting.scaling import Scaling
from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.runs import store, wording
from mnist_app.runs.shelf import Shelf
from mnist_app.source.catalog import Model
from mnist_app.training.calibration import calibrate
from mnist_app.training.request import from_run
from tests.runs.making import OUTLINES, carry_out, drawing_file, request_for

SOURCE = """\
from torch import nn

class Net(nn.Module):
    def __init__(self, num_classes=10):
        super().__init__()
        self.fc = nn.Linear(784, num_classes)

    def forward(self, x):
        return self.fc(x.flatten(1))
"""
NAMES = {0: "Zero", 1: "one", 7: "Seven"}  # ImageFolder puts capitals first


def imported(tmp_path, data, images, labels):
    """Train a layer on these images, as a script would, and import it."""
    torch.manual_seed(0)
    module = nn.ModuleDict({"fc": nn.Linear(784, int(labels.max()) + 1)})
    optimizer = torch.optim.Adam(module.parameters(), 0.003)
    for _ in range(20):
        optimizer.zero_grad()
        F.cross_entropy(module.fc(images.flatten(1)), labels).backward()
        optimizer.step()
    (tmp_path / "net.py").write_text(SOURCE)
    torch.save(module.state_dict(), tmp_path / "net.pt")
    model, dataset = Model(tmp_path / "net.py", "Net"), their_data.load(data)
    request = Import(model, {}, tmp_path / "net.pt", dataset, Scaling(0, 1))
    return Shelf().find(adopt(request, Shelf(), "theirs", 10**6))


def picture_folder(path, digits):
    for number, label in enumerate(digits.labels.tolist()):
        if label in NAMES:
            (path / NAMES[label]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(digits.images[number, 0].numpy()).save(
                path / NAMES[label] / f"{number}.png"
            )
    theirs = datasets.ImageFolder(path, transforms.ToTensor())
    return torch.stack([image[:1] for image, _ in theirs]), torch.tensor(theirs.targets)


def fine_tuned(parent, data):
    dataset = sources.load(data, store.dataset_of(parent))
    return store.read(carry_out(from_run(parent, dataset, {"epochs": 1, "train_size": 30})))


def test_imported_weights_get_no_score_from_their_own_data_and_nor_do_their_children(tmp_path):
    data = [str(tmp_path / "pictures")]
    folder = imported(tmp_path, data, *picture_folder(tmp_path / "pictures", Dataset().train[:200]))
    run, child = store.read(folder), fine_tuned(folder, data)
    for one in (run, child):
        assert one.scored and one.test_accuracy is None and one.validation_accuracy is None
        assert "learnt" in wording.score(one)
    assert [change.on for change in child.changes] == ["the examples that it trained on"]


def test_a_test_folder_gives_a_score_in_image_folders_order(tmp_path):
    learnt = picture_folder(tmp_path / "pictures/train", Dataset().train[:200])
    images, _ = picture_folder(tmp_path / "pictures/test", Dataset().test[:100])
    run = store.read(imported(tmp_path, [str(tmp_path / "pictures")], *learnt))
    assert run.classes == ("Seven", "Zero", "one") and run.notes == []
    assert run.test_count == len(images) and run.test_accuracy > 0.9


def test_mnists_validation_images_neither_score_nor_sharpen_imported_weights(tmp_path):
    learnt = Dataset().validation
    folder = imported(tmp_path, ["mnist"], learnt.images / 255, learnt.labels)
    for run in (store.read(folder), fine_tuned(folder, [])):
        assert run.test_count == 10_000 and run.validation_accuracy is None
        assert run.temperature >= 1


def test_images_that_may_have_been_learnt_can_only_make_a_model_less_sure():
    torch.manual_seed(0)
    logits = torch.randn(5000, 10) * 3
    labels = torch.multinomial(logits.softmax(dim=1), 1)[:, 0]
    assert calibrate(logits, logits.argmax(dim=1), unseen=False)[0] == 1
    assert calibrate(logits * 2, labels, unseen=False)[0] == pytest.approx(2, rel=0.06)
    assert calibrate(logits.softmax(dim=1), labels, unseen=False)[0] < 1


def test_a_child_with_new_classes_is_not_tested_on_what_its_parent_learnt(tmp_path):
    shapes = {name: [outline] for name, outline in OUTLINES.items()}
    first = sources.load([str(drawing_file(tmp_path / "a.jsonl", shapes, each=7))])
    parent = carry_out(request_for("MyModule", first, epochs=1))
    more = drawing_file(tmp_path / "b.jsonl", shapes | {"bar": [[(0, 0), (0, 99)]]}, each=24)
    child = carry_out(from_run(parent, sources.load([str(more)]), {"epochs": 1}))
    learnt, tested = (
        {image.numpy().tobytes() for image in split.images}
        for split in (first.train, store.dataset_of(child).test)
    )
    assert len(tested) == store.read(child).test_count > 0 and not learnt & tested
