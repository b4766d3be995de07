"""The curves and the table of epochs, beside what the script itself would print."""

import pytest
import torch
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset, random_split

from mnist_app.runs.record import Run
from mnist_app.training.diagnosis import diagnose
from mnist_app.watching import history
from tests.watching import data_loops
from tests.watching.data_loops import SHAKE, Fashion, Stored, adam, loader, tensors
from tests.watching.loops import Net, digits, evaluate, followed, step, train


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Net()


class Sliced:
    def __init__(self, images, labels, size=48, shuffle=True, noise=0):
        self.data, self.size, self.shuffle, self.noise = (images, labels), size, shuffle, noise

    def __iter__(self):
        images, labels = self.data
        order = torch.randperm(len(images)) if self.shuffle else torch.arange(len(images))
        for rows in order.split(self.size):
            yield images[rows] + self.noise * torch.randn_like(images[rows]), labels[rows]


def one_pass(model, batches, optimizer=None):
    model.train(bool(optimizer))
    total = right = count = 0
    for x, y in batches:
        with torch.set_grad_enabled(bool(optimizer)):
            loss = F.cross_entropy(logits := model(x), y)
        if optimizer:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        total, count = total + loss.item() * len(y), count + len(y)
        right += (logits.argmax(1) == y).sum().item()
    return total / count, right / count


def split(kind=Stored, **options):
    training, validation = random_split(kind(**options), [500, 140])
    return loader(training), loader(validation), loader(kind(False, count=200))


def sliced(**options):
    (x, y), test = tensors(count=640), tensors("test", 200)
    return Sliced(x[:500], y[:500], **options), Sliced(x[500:], y[500:]), Sliced(*test)


def halves_of_the_test_set():
    validation, test = random_split(Stored(False, count=400), [200, 200])
    return loader(Stored(), drop_last=True), loader(validation), loader(test)


def other_tensors():
    x, y = tensors(count=900)
    parts = random_split(TensorDataset(x.transpose(2, 3), y), [500, 200, 200])
    return [DataLoader(part, 48, shuffle=True) for part in parts]


STYLES = {
    "loaders": split,
    "augmented": lambda: split(transform=SHAKE),
    "fashion": lambda: split(Fashion),
    "sliced": sliced,
    "even slices": lambda: sliced(size=50, shuffle=False),
    "noisy slices": lambda: sliced(noise=0.01),
    "one batch": lambda: sliced(size=500, shuffle=False),
    "halves": halves_of_the_test_set,
    "other tensors": other_tensors,
}


@pytest.mark.parametrize("style", STYLES)
def test_each_epoch_has_what_the_script_would_print(model, style):
    (training, validation, test), optimizer, printed = STYLES[style](), adam(model), []
    with followed(model) as hooks:
        for epoch in (1, 2, 3):
            printed += [epoch, *one_pass(model, training, optimizer), *one_pass(model, validation)]
        tested = one_pass(model, test)
    (loop,) = hooks.trained
    names = (
        "epoch",
        "training_loss",
        "training_accuracy",
        "validation_loss",
        "validation_accuracy",
    )
    ours = [getattr(row, name) for row in loop.epochs() for name in names]
    assert ours == pytest.approx(printed, abs=1e-5)
    assert [point.epoch for point in loop.curves().validation] == [1, 2, 3]
    assert loop.curves().test == [pytest.approx((3, *tested), abs=1e-5)]
    assert [row.test_count for row in loop.epochs()] == [None, None, 200]
    assert hooks.findings == []


def test_a_score_of_the_training_set_is_its_accuracy_and_no_validation(model):
    with followed(model) as hooks:
        evaluate(model, digits())  # they are unlearnt yet
        train(model)
        right = evaluate(model, digits())
        evaluate(model)
    (loop,) = hooks.trained
    assert [row.training_accuracy for row in loop.epochs()] == [pytest.approx(right / 960, 1e-5)]
    assert (loop.curves().validation, len(loop.curves().test)) == ([], 1)


def test_a_look_at_a_few_test_images_is_no_score(model):
    tests = loader(Stored(False, count=320))
    with followed(model) as hooks, torch.no_grad():
        for _ in range(2):
            with torch.enable_grad():
                train(model.train())
            model.eval()(next(iter(tests))[0])
            right = evaluate(model, tests)
            model.eval()(next(iter(tests))[0])
    curves = hooks.trained[0].curves()
    assert (curves.validation, len(curves.test)) == ([], 2)
    assert curves.test[-1].accuracy == right / 320


def test_changed_test_images_are_still_the_test(model):
    mean = tensors()[0].mean(0)
    with followed(model) as hooks:
        train(model, batches=[(x - mean, y) for x, y in digits(count=160)])
        evaluate(model, [(x - mean, y) for x, y in digits("test", 64)])
    curves = hooks.trained[0].curves()
    assert (len(curves.validation), len(curves.test)) == (0, 1)


def test_a_batch_that_is_fetched_ahead_is_not_taken_for_this_one(model):
    optimizer, both = adam(model), loader(Stored(transform=SHAKE))
    tests = iter(loader(Stored(False, SHAKE)))
    with followed(model) as hooks:
        for x, y in both:
            next(tests)
            step(model, optimizer, x.clone(), y.clone())
    examples = hooks.trained[0].examples
    assert (examples.strangers, examples.tests_unlearnt(), examples.known()) == (0, True, 640)


def test_the_recipe_has_the_usual_step_and_knows_of_augmentation(model):
    model.first.requires_grad_(False)
    with followed(model) as hooks:
        batches = DataLoader(Stored(transform=SHAKE, count=100), 64)
        train(model, torch.optim.AdamW(model.parameters(), 0.01), batches)
    recipe = hooks.trained[0].record()["watched"].recipe
    assert (recipe.batch_size, recipe.train_size, recipe.augment) == (64, 100, True)
    assert (recipe.freeze, recipe.weight_decay, recipe.seed) == (("first",), 0.01, 0)


def test_a_loop_that_ends_at_chance_is_told_so(model):
    data = Fashion()
    data.targets = data.targets[torch.randperm(len(data))]
    with followed(model) as hooks:
        train(model, batches=loader(data))
    run = Run.model_construct(classes=("",) * 10, **hooks.trained[0].record())
    assert [finding.kind for finding in diagnose(run)] == ["at-chance"]


def test_the_table_stays_short(model, monkeypatch):
    monkeypatch.setattr(history, "MAX_EPOCHS", 8)
    with followed(model) as hooks:
        data_loops.a_new_iterator_of_one_whole_batch(model)
    epochs = [row.epoch for row in hooks.trained[0].epochs()]
    assert (len(epochs) <= 8, epochs[-1]) == (True, 30)
