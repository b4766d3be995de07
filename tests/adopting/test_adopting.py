import argparse
import collections
import os
import pickle
import sys
import types
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations, prune

from mnist_app.adopting import live, loading, scaling
from mnist_app.adopting.adopting import Import, adopt
from mnist_app.adopting.matching import best_match
from mnist_app.checkup.examine import check
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.shelf import Shelf
from mnist_app.source.catalog import Model

SOURCE = """\
from torch import nn

class Net(nn.Module):
    def __init__(self, hidden=16, second=16):
        super().__init__()
        self.fc1, self.norm = nn.Linear(784, hidden), nn.BatchNorm1d(hidden)
        self.rest = nn.Sequential(nn.ReLU(), nn.Linear(hidden, second), nn.ReLU(), nn.Linear(second, 10))

    def forward(self, x):
        return self.rest(self.norm(self.fc1(x)))
"""  # noqa: E501


@pytest.fixture
def net(monkeypatch):
    """The class, as the script that saved the weights had it."""
    script = types.ModuleType("their_script")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    exec(SOURCE, vars(script))
    return script.Net


def trained(module, pixels, steps=150):
    data = Dataset().train
    for step in range(steps):
        batch = data[64 * step : 64 * step + 64]
        module.zero_grad()
        F.cross_entropy(module(pixels(batch.images / 255)), batch.labels).backward()
        for weight in module.parameters():
            weight.data -= 0.1 * weight.grad
    return module.eval()


def prefixed(prefix, module):
    return {prefix + name: tensor for name, tensor in module.state_dict().items()}


REFUSES_OLD = torch.__version__ >= "2.16"  # its safe loader takes only zip files


def is_old(path):
    return path.read_bytes().startswith(b"\x80\x02")


def save_old(thing, path):
    torch.save(thing, path, _use_new_zipfile_serialization=False)


def save_as_if_on_cuda(module, path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(module.state_dict(), path)


def save_unzipped(thing, path):
    torch.save(thing, path.with_name("archive.pt"))
    with zipfile.ZipFile(path.with_name("archive.pt")) as archive:
        archive.extractall(path)


def save_pruned(module, path):
    prune.random_unstructured(module.fc1, "weight", 0.5)
    prune.random_unstructured(module.rest[1], "bias", 0.5)
    torch.save(module.state_dict(), path)


def checkpoint(module):
    return {
        "optimizer": {"state": {0: {"momentum_buffer": torch.ones(1)}}},
        "accuracy": np.float64(0.9),
        "losses": np.ones(3),
        "args": argparse.Namespace(lr=0.1),
        "history": collections.defaultdict(list, loss=[1.0]),
        "anything": {"best": module.state_dict()},
    }


WAYS_TO_SAVE = {
    "state_dict": lambda m, path: torch.save(m.state_dict(), path),
    "checkpoint": lambda m, path: torch.save(checkpoint(m), path),
    "old checkpoint": lambda m, path: save_old(checkpoint(m), path),
    "lightning": lambda m, path: torch.save(
        {"state_dict": prefixed("model.", m) | {"loss.weight": torch.ones(10)}}, path
    ),
    "parallel and compiled": lambda m, path: torch.save(prefixed("module._orig_mod.", m), path),
    "safetensors": lambda m, path: safetensors.torch.save_file(m.state_dict(), path),
    "cuda": save_as_if_on_cuda,
    "no counters": lambda m, path: save_old(
        {k: v for k, v in m.state_dict().items() if "tracked" not in k}, path
    ),
    "unzipped": lambda m, path: save_unzipped(m.state_dict(), path),
    "pruned": save_pruned,
    "whole": torch.save,
    "whole, old and parallel": lambda m, path: save_old(nn.DataParallel(m), path),
    "whole, in a checkpoint": lambda m, path: save_old({"net": m, "epoch": 3}, path),
}


@pytest.mark.filterwarnings("ignore:Couldn't retrieve source")
@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_weights_load_however_they_were_saved(net, tmp_path, way):
    saved, fresh = net().eval(), net().eval()
    WAYS_TO_SAVE[way](saved, tmp_path / "weights")
    if REFUSES_OLD and (tmp_path / "weights").is_file() and is_old(tmp_path / "weights"):
        with pytest.raises(UserError, match=r"before PyTorch 1\.6"):
            loading.read(tmp_path / "weights", ["Net"])
        return
    match = best_match(fresh, loading.read(tmp_path / "weights", ["Net"]))
    assert match.problem() is None and match.unused == []
    fresh.load_state_dict(match.found, strict=False)
    assert torch.equal(fresh(torch.ones(1, 784)), saved(torch.ones(1, 784)))


def test_a_model_may_wrap_the_one_that_was_saved(net):
    saved, wrapper = net(), nn.ModuleDict({"backbone": net()})
    match = best_match(wrapper, [saved.state_dict()])
    assert match.problem() is None and "backbone.fc1.weight" in match.found


@pytest.mark.parametrize("save", [torch.save, save_old, save_unzipped])
@pytest.mark.parametrize("own_names", [["Net"], ["mkdir"]])
def test_a_pickle_that_names_other_code_is_refused_and_not_run(tmp_path, save, own_names):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save({"fc.bias": torch.ones(1), "extra": MakesAFolder()}, tmp_path / "weights.pt")
    cause = "before PyTorch" if REFUSES_OLD and save is save_old else "mkdir"
    with pytest.raises(UserError, match=rf"{cause}.*torch.save\(model.state_dict\(\)"):
        loading.read(tmp_path / "weights.pt", own_names)
    assert not (tmp_path / "ran").exists()


def test_a_whole_model_of_a_class_from_elsewhere_is_refused(net, tmp_path):
    torch.save(net(), tmp_path / "whole.pt")
    with pytest.raises(UserError, match=r"their_script\.Net"):
        loading.read(tmp_path / "whole.pt", ["Other"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "damaged"), (b"PK\x03\x04 cut", "damaged"), (b"version https://git-lfs...", "LFS")],
)
def test_a_file_without_weights_is_named(tmp_path, data, cause):
    (tmp_path / "bad.pt").write_bytes(data)
    with pytest.raises(UserError, match=f"bad.pt .*{cause}"):
        loading.read(tmp_path / "bad.pt", [])


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda state, path: torch.save(state, path, pickle_protocol=4), "protocol 4"),
        (lambda state, path: path.write_bytes(pickle.dumps(state, 5)), "protocol 5"),
        (lambda state, path: path.mkdir(), "is a folder"),
    ],
)
def test_what_cannot_be_loaded_safely_is_called_what_it_is(net, tmp_path, save, cause):
    save(net().state_dict(), tmp_path / "weights.pt")
    with pytest.raises(UserError, match=cause):
        loading.read(tmp_path / "weights.pt", [])


def test_a_module_that_prunes_itself_gets_its_masks(net):
    saved, fresh = net(), net()
    for module in (saved, fresh):
        prune.random_unstructured(module.fc1, "weight", 0.5)
    assert best_match(fresh, [saved.state_dict()]).found.keys() == saved.state_dict().keys()


def test_a_parametrization_is_named(net):
    saved = net()
    parametrizations.weight_norm(saved.fc1)
    assert "Apply the same one" in best_match(net(), [saved.state_dict()]).problem()


COLOUR = """\
from torch import nn

def Net():
    return nn.Sequential(nn.Conv2d(3, 2, 4, 4), nn.ReLU(), nn.Flatten(), nn.Linear({}, 10))
"""


@pytest.mark.parametrize("side", [28, 32])
def test_a_trained_colour_model_gets_the_grey_channel_three_times(write, side):
    source, images = COLOUR.format(2 * (side // 4) ** 2), torch.rand(2, 1, 28, 28)
    module = Model(write(source), "Net").blueprint().build()
    run = imported(write, module.state_dict(), source)
    assert "grey channel is repeated" in " ".join(run.notes)
    folder = Shelf().find("mine")
    assert not check(store.blueprint_of(folder)).errors  # so it can be fine-tuned
    for classifier in (store.rebuild(folder), live.predictor(module).classifier):
        inputs = classifier.wiring.inputs(images)
        assert inputs.shape == (2, 3, side, side) and torch.equal(inputs[:, 0], inputs[:, 2])
        assert not torch.equal(inputs[0], inputs[1])
        assert torch.allclose(classifier(images), module(inputs))


@pytest.mark.parametrize("usual", scaling.USUAL, ids=str)
@pytest.mark.parametrize("ending", [nn.Identity(), nn.Softmax(dim=1)], ids=["logits", "softmax"])
def test_the_scaling_is_found(net, usual, ending):
    torch.manual_seed(0)
    module = trained(net(), Wiring((784,), *usual).inputs, steps=60)
    found = scaling.best_wiring(
        nn.Sequential(module, ending), Wiring((784,)), Dataset().validation, None
    )
    assert scaling.Scaling.of(found) == usual


@pytest.mark.parametrize("text", ["", "1", "0,0", "0,-1", "nan,1", "0,inf", "a,b", "0,1,2"])
def test_a_bad_scaling_is_refused(text):
    with pytest.raises(UserError, match="mean and a standard deviation"):
        scaling.Scaling.checked(text.split(","))


def imported(write, state, source=SOURCE, typed=None):
    path = write(source)
    torch.save(state, path.with_name("weights.pt"))
    request = Import(Model(path, "Net"), typed or {}, path.with_name("weights.pt"), Dataset())
    return store.read(Shelf().find(adopt(request, Shelf(), "mine", 10**6)))


@pytest.mark.slow
@pytest.mark.parametrize("source", [SOURCE, SOURCE.replace("hidden=16", "hidden")])
def test_sizes_come_from_the_weights(net, write, source):
    run = imported(write, net(hidden=40, second=12).state_dict(), source)
    assert run.arguments == {"hidden": "40", "second": "12"}
    assert "hidden=40, second=12" in run.notes[0]


def test_a_typed_size_is_kept_and_the_misshapen_key_named(net, write):
    problem = r"`fc1.weight` is \(40, 784\) in the file, but \(8, 784\).*--arg hidden=8"
    with pytest.raises(UserError, match=problem):
        imported(write, net(hidden=40).state_dict(), typed={"hidden": "8"})


def test_missing_keys_are_named_and_nothing_is_saved(net, write):
    state = {name.replace("fc1", "first"): t for name, t in net().state_dict().items()}
    with pytest.raises(UserError, match=r"lacks `fc1.weight`, `fc1.bias`. It has `first.weight`"):
        imported(write, state)
    assert "mine" not in Shelf().folders()


@pytest.mark.slow
def test_the_command_makes_an_ordinary_run(net, write, cli):
    torch.manual_seed(0)
    path, wiring = write(SOURCE), Wiring((784,), 0.1307, 0.3081)
    module = trained(net(), wiring.inputs)
    torch.save(module, path.with_name("model.pth"))

    result = cli("import", path, path.with_name("model.pth"), "--name", "mine")
    (line,) = result.json
    assert (line["run"], line["scaling"], line["imported"]) == (
        "mine",
        [0.1307, 0.3081],
        "model.pth",
    )
    assert line["test_accuracy"] > 0.8 and line["notes"] == []
    images = Dataset().test.images[:50] / 255
    answers = store.load(Shelf().find("mine"))(images)
    assert torch.equal(answers.argmax(dim=1), module(wiring.inputs(images)).argmax(dim=1))

    result = cli("import", path, path.with_name("model.pth"), "--scaling", "0,1000")
    assert result.json[0]["scaling"] == [0, 1000] and result.stderr.count("guessing") == 1
    assert "guessing" in result.json[0]["notes"][0]
