"""Scripts and notebooks as courses write them. `work()` stands for whatever must not run."""

import textwrap

import pytest
import torch
from torch import nn

from mnist_app.checkup.examine import check
from mnist_app.errors import UserError
from mnist_app.source.catalog import Model, models_in
from mnist_app.source.script import SourceError

HEAD = "import torch\nfrom torch import nn\nfrom absent import work\n"
NET = """\
class Net(nn.Module):
    def __init__(self, channels, hidden):
        super().__init__()
        self.conv = nn.Conv2d(channels, 1, 1)
        self.fc1, self.fc2 = nn.Linear(784, hidden), nn.Linear(hidden, 10)

    def forward(self, x):
        return self.fc2(self.fc1(self.conv(x).flatten(1)).relu())
"""
LAYERS = "nn.Linear(784, 7), nn.ReLU(), nn.Linear(7, 10)"

# Each has one model, with 7 hidden units.
SCRIPTS = {
    "sequential": f"model = nn.Sequential({LAYERS})\nwork(model)",
    "moved": f"device = work()\nmodel = nn.Sequential({LAYERS}).to(device)\nmodel = model.cuda()",
    "wrapped": f"model = nn.DataParallel(nn.Sequential({LAYERS}).cuda())\nmodel = torch.load('m')",
    "assigned twice": f"model = nn.Linear(784, 10)\nwork(model)\nmodel = nn.Sequential({LAYERS})",
    "earlier variables": """
        sizes = [784, 7]
        first, relu = nn.Linear(*sizes), torch.nn.ReLU()
        last = nn.Linear(sizes[-1], 10)
        sizes = work()
        model = torch.nn.Sequential(first, relu, last)""",
    "built up": """
        from collections import OrderedDict
        net = nn.Sequential(OrderedDict(fc=nn.Linear(784, 7)))
        for name, layer in [("relu", nn.ReLU()), ("out", nn.Linear(7, 10))]:
            net.add_module(name, layer)
        for images, labels in work():
            net(images).sum().backward()
            for weight in net.parameters():
                weight.data -= weight.grad""",
    "with a helper": f"""
        class Lambda(nn.Module):
            def __init__(self, function):
                super().__init__()
                self.function = function
            def forward(self, x):
                return self.function(x)
        model = nn.Sequential(Lambda(lambda x: x.view(-1, 784)), {LAYERS})""",
    "function": """
        def get_model(hidden=3):
            model = nn.Sequential(nn.Linear(784, hidden), nn.ReLU(), nn.Linear(hidden, 10))
            return model.to("cuda")
        model = get_model(7)""",
    "in main": """
        import argparse
        def main(args):
            hidden = args.width + 1
            with work() as run:
                model = nn.Sequential(
                    nn.Linear(784, hidden), nn.ReLU(), nn.Linear(hidden, 10)
                ).to(run.device)
        if __name__ == "__main__":
            parser = argparse.ArgumentParser()
            parser.add_argument("-w", "--width", type=int, default=6)
            parser.add_argument("--key", default="secret")
            main(parser.parse_args())""",
    "flags as an object": """
        import argparse
        class Net(nn.Sequential):
            def __init__(self, args):
                super().__init__(nn.Linear(784, args.n), nn.ReLU(), nn.Linear(args.n, 10))
        def options():
            parser = argparse.ArgumentParser()
            parser.add_argument("--hidden", dest="n", default=7)
            parser.add_argument("--key", default="secret")
            return parser.parse_args()
        def main():
            args = options()
            args.loader = work()
            Net(args)""",
    "global flags": """
        class Net(nn.Sequential):
            def __init__(self):
                super().__init__(nn.Linear(784, args.n), nn.ReLU(), nn.Linear(args.n, 10))
                self[0].bias.data.zero_()
        def main():
            global args
            parser = work()
            parser.add_argument("-n", default=7)
            parser.add_argument("--data", default="/home/secret")
            args = parser.parse_args()
            Net()""",
    "shared initialiser": f"""
        def init_weights(layer): pass
        init_weights(work())
        model = nn.Sequential({LAYERS})
        init_weights(model)""",
    "through a factory": f"{NET}def make(n): return Net(1, n)\nmodel = make(7)",
    "unpacked": f"{NET}sizes, config = [1], {{'hidden': 7}}\nNet(*sizes, **config)",
    "sizes from the data": """
        class Net(nn.Sequential):
            def __init__(self, input_dim, n, n_classes):
                super().__init__(nn.Linear(input_dim, n), nn.ReLU(), nn.Linear(n, n_classes))
        x, labels = work()
        Net(x.shape[1], 7, len(set(labels)))""",
    "logger": f"""
        import logging
        logger = logging.getLogger(__name__)
        logger.addHandler(work())
        logger.info("starting")
        class Net(nn.Sequential):
            def __init__(self):
                super().__init__({LAYERS})
                logger.debug("built")""",
    "config": """
        import os
        from dataclasses import dataclass, field
        @dataclass
        class Config:
            hidden: int = int(os.environ.get("NOT_SET", 7))
            sizes: list = field(default_factory=list)
        config = Config()
        class Net(nn.Sequential):
            def __init__(self, c):
                super().__init__(nn.Linear(784, c.hidden), nn.ReLU(), nn.Linear(c.hidden, 10))
        Net(config)""",
    "uncalled methods": f"""
        import absent.pyplot as plt
        import torch.absent
        loader = work("secret")
        class Net(nn.Module):
            @work
            def plot(self):
                plt.show(self.fit())
            def __init__(self):
                super().__init__()
                self.layers = self.make_layers()
            def fit(self):
                return loader
            def make_layers(self):
                return torch.nn.Sequential({LAYERS})
            def forward(self, x):
                return self.layers(x)""",
    "comprehension": """
        size = 7
        data = work()
        labels = [size for _, size in data]
        class Net(nn.Sequential):
            def __init__(self):
                super().__init__(nn.Linear(784, size), nn.ReLU(), nn.Linear(size, 10))""",
    "lightning": f"""
        import absent.lightning as pl
        class CNN(nn.Sequential):
            def __init__(self):
                super().__init__({LAYERS})
        class Lit(pl.LightningModule):
            def __init__(self):
                self.net, self.loss = CNN(), nn.CrossEntropyLoss()""",
}


def passing(name):
    """The module, if the check-up has nothing to say about it."""
    blueprint = Model.named(str(name)).blueprint()
    assert check(blueprint).findings == []
    assert "secret" not in str(blueprint.files)
    return blueprint.build()


def linears(module):
    return [layer for layer in module.modules() if isinstance(layer, nn.Linear)]


@pytest.mark.parametrize("style", SCRIPTS)
def test_a_script_works_unchanged(write, style):
    module = passing(write(HEAD + textwrap.dedent(SCRIPTS[style])))
    assert [layer.out_features for layer in linears(module)] == [7, 10]


def test_a_lone_linear_layer_is_a_model(write):
    path = write(f"{HEAD}pixels = 28 * 28\nmodel = nn.Linear(pixels, 10)")
    assert passing(path).in_features == 784


def test_the_chooser_lists_every_kind_and_puts_plain_classes_first(write):
    path = write(f"""\
        import lightning as L
        from torch import nn
        class Lit(L.LightningModule):
            def __init__(self): self.net = CNN()
        class Flatten(nn.Module):
            def forward(self, x): return x.flatten(1)
        class CNN(nn.Module):
            def __init__(self): self.body = block()
        def block(): return nn.Sequential(nn.Conv2d(1, 1, 1))
        def make_mlp(): return nn.Sequential({LAYERS})
        head = nn.Sequential({LAYERS})
        model = nn.Sequential(Flatten(), head)
        demo, cnn = nn.Linear(2, 3), CNN()
    """)
    assert [model.class_name for model in models_in(path)] == ["CNN", "Lit", "make_mlp", "model"]
    with pytest.raises(UserError, match=r"no model named Missing\. Its models: CNN, Lit"):
        Model(path, "Missing").blueprint()


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("from model import Net", "app/model.py"),
        ("from model import *", "app/model.py"),
        ("from .model import Net", "app/model.py"),
        ("from digits.model import Net", "app/src/digits/model.py"),
        ("from src.digits.model import Net", "src/digits/model.py"),
    ],
)
def test_a_class_can_come_from_another_file(write, line, file):
    write(HEAD + NET, file)
    write("HIDDEN, KEY = 3 + 4, 'x'\nTOKEN = 'secret'", "app/settings.py")
    path = write(f"{line}\nfrom settings import HIDDEN\nmodel = Net(1, HIDDEN)", "app/train.py")
    assert Model(path, "Net").defaults() == {"channels": "1", "hidden": "7"}
    assert passing(path).fc1.out_features == 7


INITIALISATIONS = [
    "nn.init.zeros_(model.fc2.bias)",
    "model.fc2.bias.data.fill_(0)",
    "model.apply(init)",
    "model = model.apply(init)",
    "for layer in model.children(): init(layer)",
    "with torch.no_grad(): model.fc2.bias[:] = 0",
]


@pytest.mark.parametrize("line", INITIALISATIONS)
def test_initialisation_runs_for_a_variable_and_is_noted_for_a_class(write, line):
    init = "def init(m):\n    if type(m) == nn.Linear: nn.init.zeros_(m.bias)\n"
    text = f"{HEAD}{NET}{init}model = Net(1, 7)\n{line}"
    path = write(f"{text}\nfit(model)\nmodel.fc2.bias.data.fill_(1)")
    assert not passing(f"{path}:model").fc2.bias.any()
    (note,) = check(Model(path, "Net").blueprint()).findings
    assert (note.level, note.place.line) == ("note", text.count("\n") + 1)
    assert "left out" in note.message and "net.py:model" in note.message


@pytest.mark.parametrize(
    "lines",
    ["def make(): return Net(1, 7)\nnet = make()\nnet.apply(f)", "net = Net(1, 7).apply(f)"],
)
def test_initialisation_is_noted_however_the_class_is_called(write, lines):
    path = write(HEAD + NET + lines)
    (note,) = check(Model(path, "Net").blueprint()).findings
    assert note.place.line == len(path.read_text().splitlines()) and "net.py:net" in note.message


def test_a_layer_initialised_through_its_own_variable_keeps_that(write):
    text = "fc = nn.Linear(784, 10)\nmodel = nn.Sequential(fc)\nnn.init.ones_(fc.bias)"
    assert torch.equal(passing(write(HEAD + text))[0].bias, torch.ones(10))


def test_initialisation_that_takes_work_is_left_out_with_a_note(write):
    path = write(f"{HEAD}model = nn.Linear(784, 10)\nw = work()\nmodel.weight.data.copy_(w)")
    (note,) = check(Model(path, "model").blueprint()).findings
    assert (note.level, note.place.line) == ("note", 6)


def test_a_finding_in_a_variable_names_the_layers_own_line(write):
    text = "def main():\n  net = nn.Sequential(\n    nn.Linear(784, 10),\n    nn.Softmax(1)).cuda()"
    (warning,) = check(Model.named(str(write(HEAD + text))).blueprint()).findings
    assert warning.place.line == 7 and "softmax" in warning.message


def test_a_random_global_is_named_as_unsaved(write):
    text = NET.replace("flatten(1)", "flatten(1)[:, ORDER]")
    path = write(f"{HEAD}ORDER = torch.randperm(784)\n{text}Net(1, 7)")
    (warning,) = check(Model(path, "Net").blueprint()).findings
    assert warning.place.line == 4 and "register_buffer" in warning.message


@pytest.mark.parametrize(
    ("loading", "name"),
    [("datasets.FashionMNIST('.')", "FashionMNIST"), ("pd.read_csv('kmnist.csv')", "kmnist")],
)
def test_a_script_for_other_data_gets_a_note(write, loading, name):
    path = write(f"{HEAD}data = {loading}\nmodel = nn.Linear(784, 10)")
    (note,) = check(Model(path, "model").blueprint()).findings
    assert (note.level, note.place.line) == ("note", 4) and name in note.message
    passing(write(f"{path.read_text()}\ndatasets.MNIST('.')"))


@pytest.mark.parametrize(
    "first",
    [
        "?nn.Linear",
        "nn.Linear??",
        "!pip install torch \\\n    torchvision \\\n    tqdm",
        "%%time",
        "%%writefile model.py",
        "if True:\n    !wget {url}",
    ],
)
@pytest.mark.parametrize("name", ["a.ipynb", "A.IPYNB"])
def test_a_cell_survives_jupyters_own_syntax(write, first, name):
    cells = [f"{first}\n{HEAD}{NET}", "def todo(:", "%%bash\nls -l ~", "%time net = Net(1, 7)"]
    assert passing(write(cells, name)).fc1.out_features == 7


def test_a_notebook_can_import_the_file_that_it_writes(write):
    cells = [f"%%writefile model.py\n{HEAD}{NET}", "import model as m\nnet = m.Net(1, 7)"]
    assert passing(f"{write(cells, 'a.ipynb')}:net").fc1.out_features == 7


def test_a_broken_cell_with_the_model_is_not_skipped(write):
    path = write([f"{HEAD}model = nn.Linear(784, 10)", "model = nn.Sequential(,)"], "a.ipynb")
    with pytest.raises(SourceError, match="cell 2, line 1"):
        models_in(path)


def test_a_suffix_may_be_in_capitals(write):
    assert passing(f"{write(HEAD + NET + 'Net(1, 7)', 'NET.PY')}:Net").fc1.out_features == 7


def test_a_broken_neighbour_matters_only_if_the_model_needs_it(write):
    write("print 'from Python 2'", "helpers.py")
    passing(write(f"{HEAD}{NET}from helpers import load\ndata = load()\nNet(1, 7)"))
    for text in ("from helpers import Net\nNet()", f"from helpers import nn\n{NET}Net(1, 7)"):
        with pytest.raises(SourceError, match=r"helpers\.py, line 1"):
            Model(write(text), "Net").blueprint()


def test_sizes_and_a_device_that_take_work_get_their_usual_values(write):
    text = """\
        x, y = work()
        input_dim = x.shape[1]
        device = work()
        num_classes = 5 + 5
        model = nn.Sequential(nn.Linear(input_dim, num_classes, device=device))"""
    (note,) = check(Model(write(HEAD + textwrap.dedent(text)), "model").blueprint()).findings
    assert (note.level, note.place.line) == ("note", 5) and "`input_dim = 784`" in note.message


def test_a_tutorials_device_passes_on_a_machine_with_a_gpu(write, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    choice = 'device = torch.device("cuda" if torch.cuda.is_available() else "cpu")\n'
    net = NET.replace("self.conv(x)", "self.conv(x + torch.zeros(1).to(device))")
    module = passing(write(f"{HEAD}{choice}{net}model = Net(1, 7).to(device)"))
    assert module(torch.zeros(1, 1, 28, 28)).is_cpu
