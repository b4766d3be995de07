"""Small runs of every kind that an export must follow."""

from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.training import session
from mnist_app.training.request import TrainRequest
from tests.runs.making import drawing_file
from tests.support import strokes

NAMES = ["<b>{{ 7*7 }}</b>", '"""; [a](b) \\', "星/../$x"]

TWO_FILES = """\
import torch
from torch import nn
from blocks import block

class Net(nn.Module):
    def __init__(self, activation, sizes=(4,)):
        super().__init__()
        self.body = block(sizes[0], activation)
        self.fc = nn.Linear(sizes[0] * 13 * 13, 10)

    def forward(self, x):
        x = self.body(x).view(x.size(0), -1)
        {}
        return self.fc(x).log_softmax(dim=1)

OBJECT_ARGUMENTS = dict(activation=nn.GELU)
"""
BLOCKS = (
    "from torch import nn\ndef block(n, kind): return nn.Sequential(nn.Conv2d(1, n, 3, 2), kind())"
)
COURSE = """\
import torch
import yaml
from torch import nn

class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(32 * 32, yaml.safe_load("10"))

    def forward(self, x):
        features = x.flatten(1) / 255 + torch.zeros(1).cuda()
        return features, self.fc(features).squeeze()
"""
FUNCTION = """\
from torch import nn

def model(classes):
    return nn.Sequential(nn.Linear(784, 16), nn.BatchNorm1d(16), nn.Linear(16, classes))
"""


def trained(folder, blueprint, wiring, recipe, dataset=None, parent=None):
    shelf = Shelf(folder / "runs")
    request = TrainRequest(
        blueprint, dataset or Dataset(), recipe, parent and store.snapshot(parent), "cpu"
    )
    return shelf.find(session.train(request, wiring, shelf, "My run"))


def drawings(folder, digits, each):
    """`digits` maps a label to the digit that stands for it."""
    shapes = {label: strokes(digit) for label, digit in digits.items()}
    return str(drawing_file(folder / "drawings.jsonl", shapes, each))


def two_files(folder, line="pass"):
    """Its main file is named as one of the export's own."""
    files = {"train.py": TWO_FILES.format(line), "blocks.py": BLOCKS}
    blueprint = Blueprint("Net", "train", files, {"sizes": "(4,)"})
    return trained(folder, blueprint, Wiring(), Recipe(train_size=2000, epochs=2, augment=True))


def imported(folder):
    """Made for a GPU, 32×32 images in 0..255, and batches of two or more."""
    blueprint, shelf = (
        Blueprint("Classifier", "net", {"net.py": COURSE}, {}),
        Shelf(folder / "runs"),
    )
    wiring = Wiring((1, 32, 32), 0, 1 / 255, side=32, fit="resize", output=1, spare=True)
    module = blueprint.build()
    return shelf.find(
        session.adopt(blueprint, module, wiring, Dataset(), shelf, "My run", imported="a.pt")
    )


def symbols(folder):
    """A function's model, with awkward class names and too few drawings for a score."""
    blueprint = Blueprint("model", "model", {"model.py": FUNCTION}, {"classes": "3"})
    dataset = sources.load([drawings(folder, dict(zip(NAMES, "047", strict=True)), 4)])
    recipe = Recipe(epochs=20, optimizer="momentum", weight_decay=0.02, schedule="constant")
    return trained(folder, blueprint, Wiring((784,)), recipe, dataset)


def fine_tuned(folder):
    """On drawings with wrong labels, so that some of them are among its mistakes."""
    parent = shipped()["MyModule"]
    dataset = sources.load([drawings(folder, {"3": "7"}, 24)], store.dataset_of(parent))
    recipe = Recipe(epochs=1, lr=1e-5, train_size=200, freeze_norm=True)
    wiring = store.read(parent).wiring
    return trained(folder, store.blueprint_of(parent), wiring, recipe, dataset, parent)
