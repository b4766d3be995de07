"""A watched run is the learner's model, honestly scored, or there is none and they are told why."""

import signal

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import nn
from torch.utils.data import ConcatDataset, DataLoader, Dataset, Subset, TensorDataset
from torchvision import datasets, transforms

import mnist_app
from mnist_app.adopting import live
from mnist_app.cli import main
from mnist_app.data import fashion, mnist
from mnist_app.errors import UserError
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import store, wording
from mnist_app.runs.shelf import Shelf
from mnist_app.training import scoring
from mnist_app.watching import keeping, nearest
from mnist_app.watching.examples import Examples
from tests.runs.making import OUTLINES, wobbly
from tests.support import strokes


class Net(nn.Module):
    def __init__(self, outputs=10, inputs=784, habit=""):
        super().__init__()
        self.habit, self.hidden, self.last = habit, nn.Linear(inputs, 32), nn.Linear(32, outputs)

    def forward(self, x):
        if self.habit == "scales-in-place":
            x /= 255
        x = self.hidden(x.flatten(1)).relu()
        if self.habit == "functional-dropout":
            x = F.dropout(x, 0.2)
        if self.habit == "noise":
            x = x + 0.3 * torch.randn_like(x)
        return self.last(x)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def digits(part, change=lambda x: x, count=1500):
    images, labels = mnist.load(part)
    return TensorDataset(change(images[:count] / 255), labels[:count])


def watched(model, train, test=None, epochs=1, batch_size=50):
    """The result, and the accuracy that the loop itself found."""
    optimizer, right = torch.optim.Adam(model.parameters(), 0.003), 0
    with mnist_app.watch(model, show=False) as watch:
        for _ in range(epochs):
            for images, labels in DataLoader(train, batch_size, shuffle=True):
                optimizer.zero_grad()
                F.cross_entropy(model(images), labels).backward()
                optimizer.step()
        model.eval()
        with torch.no_grad():
            for images, labels in DataLoader(test, 500) if test else ():
                right += (model(images).argmax(1) == labels).sum().item()
    return watch.results[-1], right / len(test or [0])


def saved(result):
    assert result.run, result.summary
    return store.read(Shelf().find(result.run))


def reads(result, ink):
    return read_strokes(ink, store.load(Shelf().find(result.run))).text


def like_torchvision(images):
    resize = transforms.Compose([transforms.ToPILImage(), transforms.Resize(32)])
    return torch.stack([transforms.ToTensor()(resize(image)) for image in images])


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ({"habit": "scales-in-place"}, lambda x: x * 255),
        ({}, lambda x: 0.5 - x),
        ({"inputs": 1024}, lambda x: F.pad(x, [2] * 4)),
        ({"inputs": 1024}, like_torchvision),
        ({"inputs": 3 * 784}, lambda x: x.repeat(1, 3, 1, 1)),
    ],
    ids=["scaled-in-place", "inverted", "padded", "resized", "colour"],
)
def test_from_raw_images_the_run_scores_as_the_loop_did(model, change):
    test = digits("test", change, 10_000 if change is not like_torchvision else 2000)
    result, accuracy = watched(Net(**model), digits("train", change), test)
    run, (images, labels) = store.rebuild(Shelf().find(result.run)), mnist.load("test")
    guesses = scoring.logits_of(run, images[: len(test)]).argmax(1)
    assert (guesses == labels[: len(test)]).float().mean() == pytest.approx(accuracy, abs=2e-3)
    assert saved(result).test_count == 10_000


@pytest.mark.parametrize("is_tested", [False, True])
@pytest.mark.parametrize(
    "change", [lambda x: x - x.mean(0), lambda x: (x > 0.5).float()], ids=["mean-image", "binary"]
)
def test_images_that_a_run_cannot_prepare_give_no_run(change, is_tested):
    result, _ = watched(Net(), digits("train", change), is_tested and digits("test", change))
    assert result.run is None and "in a way that a run cannot repeat" in result.summary


@pytest.mark.parametrize(
    ("habit", "reason"), [("functional-dropout", "training=self.training"), ("noise", "chance")]
)
def test_a_model_that_answers_by_chance_gives_no_run(habit, reason):
    result, _ = watched(Net(habit=habit), digits("train"), digits("test"))
    assert result.run is None and reason in result.summary


def test_a_hook_that_changes_the_answers_gives_no_run_and_one_that_looks_is_not_called():
    def look(layer, inputs, output):
        sizes.add(len(output))

    def double(layer, inputs, output):
        return 2 * output

    model, sizes = Net(), set()
    model.hidden.register_forward_hook(look)
    assert watched(model, digits("train", count=200))[0].run and sizes == {50}
    model.hidden.register_forward_hook(double)
    assert "not the same model" in watched(model, digits("train", count=200))[0].summary


@pytest.mark.parametrize(
    "augment",
    [lambda x: x + 0.2 * torch.randn_like(x), lambda x: x.roll(int(torch.randint(1, 3, ())), 2)],
    ids=["noise", "shifts"],
)
def test_an_augmented_loop_keeps_its_scaling_and_its_score(augment):
    def change(images):
        return (torch.stack([augment(image) for image in images]) - 0.5) / 0.25

    run = saved(watched(Net(), digits("train", change))[0])
    assert (run.wiring.mean, run.wiring.std) == pytest.approx((0.5, 0.25), abs=0.01)
    assert run.test_count == 10_000


def test_a_plain_test_spares_the_search_for_augmented_images(monkeypatch):
    def mnist_with(part, *steps):
        data = datasets.MNIST.__new__(datasets.MNIST)
        images, data.targets = (one[:1000] for one in mnist.load(part))
        data.data, data.train, data.target_transform = images[:, 0], part == "train", None
        scale = [transforms.ToTensor(), transforms.Normalize(0.5, 0.25)]
        data.transform = transforms.Compose([*steps, *scale])
        return data

    monkeypatch.setattr(nearest, "matches", None)
    turned = mnist_with("train", transforms.RandomRotation((20, 30)))
    run = saved(watched(Net(), turned, mnist_with("test"))[0])
    assert (run.wiring.mean, run.wiring.std, run.test_count) == (0.5, 0.25, 10_000)


def test_noisy_test_images_are_learnt_too():
    model, noisy = Net(), digits("test", lambda x: x + 0.02 * torch.randn_like(x))
    result, _ = watched(model, ConcatDataset([digits("train", count=300), noisy]), digits("test"))
    assert wording.score(saved(result)) == "no test score, as it has learnt from the test images"
    assert live.adopted(model).no_score == "it has learnt from the test images"
    assert store.read(Shelf().find(live.as_run(model, __file__))).test_accuracy is None


def test_one_ctrl_c_during_saving_loses_nothing(monkeypatch, capsys):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return save(*arguments)

    save = live.save
    monkeypatch.setattr(live, "save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        watched(Net(), digits("train", count=200))
    assert store.read(Shelf().find("Net-1")).test_count == 10_000
    assert "Saved Net-1" in capsys.readouterr().err


def test_a_second_ctrl_c_is_not_held():
    before, signals = signal.getsignal(signal.SIGINT), []

    def press():
        with keeping.uninterrupted():
            for number in range(3):
                signal.raise_signal(signal.SIGINT)
                signals.append(number)

    with pytest.raises(KeyboardInterrupt):
        press()
    assert signals == [0] and signal.getsignal(signal.SIGINT) is before


def relabelled(part, labels):
    images, digit = digits(part, count=3000).tensors
    new = torch.tensor([labels.get(one, -1) for one in digit.tolist()])
    return TensorDataset(images[new >= 0], new[new >= 0])


def test_some_of_the_digits_are_classes_of_their_own():
    labels = {7: 0, 2: 1}
    result, _ = watched(Net(2), relabelled("train", labels), epochs=2)
    run = saved(result)
    assert (run.classes, run.test_count) == (("7", "2"), 1028 + 1032) and run.test_accuracy > 0.9
    assert [reads(result, strokes(digit)) for digit in "27"] == ["2", "7"]


def test_a_new_last_layer_for_even_and_odd():
    model, labels = Net(), {digit: digit % 2 for digit in range(10)}
    watched(model, digits("train", count=500))
    model.last = nn.Linear(32, 2)
    assert live.predictor(model, classes=["even", "odd"]).classes == ("even", "odd")
    result, _ = watched(model, relabelled("train", labels), relabelled("test", labels))
    assert saved(result).classes == ("0, 2, 4, 6, 8", "1, 3, 5, 7, 9")
    assert saved(result).test_accuracy > 0.8


def picture_folder(path, seeds, paper=215, ink=60, size=1):
    for name, outline in OUTLINES.items():
        (path / name).mkdir(parents=True)
        for seed in seeds:
            picture = Image.new("L", (140, 140), paper)
            points = [
                (70 + size * (x - 50), 70 + size * (y - 50)) for x, y in wobbly([outline], seed)[0]
            ]
            ImageDraw.Draw(picture).line(points, ink, 9)
            picture.save(path / name / f"{seed}.png")


def letters(path, *first):
    steps = [transforms.Grayscale(), *first, transforms.Resize(28), transforms.ToTensor()]
    return datasets.ImageFolder(path, transforms.Compose([*steps, transforms.Normalize(0.5, 0.5)]))


@pytest.mark.parametrize("look", [(215, 60, 1), (0, 255, 1.35), (255, 0, 0.55)])
def test_a_folder_of_symbols_becomes_a_run_that_reads_the_pad(tmp_path, capsys, look):
    picture_folder(tmp_path / "signs/train", range(9), *look)
    picture_folder(tmp_path / "signs/test", range(9, 12), *look)
    model, sets = Net(3), [letters(tmp_path / "signs" / part) for part in ("train", "test")]
    result, accuracy = watched(model, *sets, epochs=12, batch_size=9)
    run, folder = saved(result), Shelf().find(result.run)
    assert (run.classes, run.data, run.ink) == (("heart", "house", "star"), {"signs/": 36}, True)
    assert (run.test_count, run.test_accuracy) == (9, accuracy)
    assert run.wiring.zoom == pytest.approx(look[2], abs=0.15)
    for name, outline in OUTLINES.items():
        assert (
            reads(result, [outline]) == read_strokes([outline], live.predictor(model)).text == name
        )
    assert store.EXAMPLES not in store.contents(folder)
    assert main(["evaluate", str(tmp_path / "signs/train"), "--run", result.run]) == 1
    assert "has learnt from train" in capsys.readouterr().err


@pytest.mark.parametrize(("rows", "count"), [(range(0, 18, 2), 0), (range(1, 18, 2), 9)])
def test_pictures_that_were_learnt_in_another_form_are_no_test(tmp_path, rows, count):
    picture_folder(tmp_path, range(6))
    train = Subset(
        letters(tmp_path, transforms.RandomAffine(20, (0.1, 0.1), fill=215)), range(0, 18, 2)
    )
    result, _ = watched(Net(3), train, Subset(letters(tmp_path), rows), epochs=4, batch_size=9)
    assert saved(result).test_count == count


def clothes(seed, count=400):
    """Grey blocks, whose width and height tell their class."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 10
    images = random.uniform(0.3, 1, (count, 1, 28, 28)).astype("float32")
    for image, label in zip(images, labels, strict=True):
        image[:, : 1 + label // 2], image[:, :, : 1 + 4 * (label % 2)] = 0, 0
        image[:, -4:], image[:, :, -3:] = 0, 0
    return TensorDataset(torch.from_numpy(images), torch.from_numpy(labels))


@pytest.mark.parametrize("is_named", [True, False])
def test_ten_other_classes_are_never_taken_for_digits(is_named):
    model, train = Net(), clothes(0)
    train.classes = fashion.CLASSES if is_named else ()
    result, accuracy = watched(model, train, clothes(1), epochs=5)
    run = saved(result)
    assert run.classes[1] == ("Trouser" if is_named else "class 1") and not run.ink
    assert run.test_accuracy == pytest.approx(accuracy, abs=0.01) and run.wiring.std > 0
    assert store.read(Shelf().find(live.as_run(model, __file__))).classes == run.classes

    unwatched = Net()
    unwatched.load_state_dict(model.state_dict())
    with pytest.raises(UserError, match="not saved as a model of digits"):
        live.as_run(unwatched, __file__)


class Hiding(Dataset):
    """A learner's own, which does not show what it holds."""

    classes = fashion.CLASSES

    def __init__(self, examples, transform=lambda image: image):
        self.get, self.size = (
            lambda row: (transform(examples[row][0]), examples[row][1]),
            len(examples),
        )

    def __len__(self):
        return self.size

    def __getitem__(self, row):
        return self.get(row)


def test_changed_copies_of_learnt_images_are_no_test():
    copies = Hiding(clothes(0, 100), lambda image: image * (1 - 0.01 * torch.rand_like(image)))
    result, _ = watched(Net(), Hiding(clothes(0, 100)), ConcatDataset([clothes(1, 100), copies]))
    assert wording.score(saved(result)) == "no test score, as it has learnt from the test images"


@pytest.mark.parametrize(("is_augmented", "count"), [(False, 50), (True, 0)])
def test_augmented_images_of_unknown_origin_leave_no_test(is_augmented, count):
    transform = transforms.RandomAffine(10) if is_augmented else nn.Identity().forward
    result, _ = watched(Net(), Hiding(clothes(0, 100), transform), Hiding(clothes(1, 50)))
    assert saved(result).test_count == count


def test_without_proof_that_mnists_test_images_are_unlearnt_there_is_no_score(monkeypatch):
    monkeypatch.setattr(Examples, "tests_unlearnt", lambda self: False)
    run = saved(watched(Net(), digits("train", count=200))[0])
    assert run.test_unknown and run.test_accuracy is None
