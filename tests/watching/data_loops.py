"""Loops that come close to the rules about data, in many styles, and loops that break them."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.optim import SGD, Adam
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    Dataset,
    Subset,
    SubsetRandomSampler,
    TensorDataset,
    random_split,
)
from torchvision import datasets
from torchvision import transforms as T
from torchvision.transforms import v2
from tqdm import tqdm

from mnist_app.data import mnist
from tests.watching.loops import Net, digits, evaluate, of, right, step, train, wrong

SHAKE = T.Compose([T.RandomAffine(20, (0.1, 0.1)), T.ToTensor()])


class Stored(datasets.MNIST):
    """The first images of torchvision's data set, with no files."""

    def __init__(self, train=True, transform=None, count=640):
        images, labels = mnist.load("train" if train else "test")
        self.data, self.targets = images[:count, 0].clone(), labels[:count].clone()
        self.train, self.transform, self.target_transform = train, transform or T.ToTensor(), None


class Fashion(Stored):
    """Images that are not MNIST's, in a data set like it."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.data = self.data.transpose(1, 2).contiguous()


class Table(Dataset):
    """As Kaggle's notebooks read their CSV file."""

    def __init__(self, part, transform, count=480):
        images, labels = mnist.load(part)
        self.frame = pd.DataFrame(np.c_[labels[:count], images[:count].flatten(1)])
        self.transform = transform

    def __len__(self):
        return len(self.frame)

    def __getitem__(self, row):
        label, *pixels = self.frame.iloc[row]
        return self.transform(Image.fromarray(np.uint8(pixels).reshape(28, 28))), label


class Transformed(Dataset):
    def __init__(self, subset, transform):
        self.subset, self.transform = subset, transform

    def __len__(self):
        return len(self.subset)

    def __getitem__(self, row):
        image, label = self.subset[row]
        return self.transform(image), label


def tensors(part="train", count=960):
    return digits(part, count, count)[0]


def loader(dataset, shuffle=True, **options):
    return DataLoader(dataset, 16, shuffle, **options)


def adam(model):
    return Adam(model.parameters(), 0.01)


def one_output():
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 1))


@right
def one_batch_overfitted_on_purpose(model):
    batch = next(iter(loader(Stored(), shuffle=False)))
    train(model, batches=[batch] * 40)
    evaluate(model, [batch])


@right
def only_the_first_batch_of_each_epoch(model):
    optimizer, batches = adam(model), loader(Stored(), shuffle=False)
    for _ in range(30):
        for x, y in batches:
            step(model, optimizer, x, y)
            break


@right
def a_new_iterator_of_a_shuffled_loader(model):
    optimizer, batches = adam(model), loader(Stored())
    for _ in range(30):
        step(model, optimizer, *next(iter(batches)))


@right
def a_new_iterator_of_one_whole_batch(model):
    optimizer, batches = adam(model), DataLoader(Stored(count=64), 64)
    for _ in range(30):
        step(model, optimizer, *next(iter(batches)))


@right
def an_endless_loader(model):
    batches = itertools.cycle(loader(Stored(count=320), shuffle=False))
    train(model, batches=itertools.islice(batches, 60))
    evaluate(model)


@right
def renamed_classes(model):
    train(model, batches=[(x, (3 * y + 1) % 10) for x, y in digits()])
    evaluate(model, [(x, (3 * y + 1) % 10) for x, y in digits("test", 480)])


@right
@of(one_output)
def even_or_odd_with_one_output(model):
    def criterion(logits, y):
        return F.binary_cross_entropy_with_logits(logits.squeeze(1), (y % 2).float())

    train(model, criterion=criterion)
    with torch.no_grad():
        for x, y in digits("test", 320):
            ((model(x) > 0).long() == (y % 2)[:, None]).sum()


@right
@of(one_output)
def regression_on_a_column(model):
    train(model, adam(model), criterion=lambda out, y: F.mse_loss(out, y[:, None].float()))
    train(model, adam(model), criterion=lambda out, y: ((out[:, 0] - y) ** 2).mean())


@right
@of(one_output)
def one_target_for_all(model):
    train(model, adam(model), criterion=lambda out, y: F.mse_loss(out, out.new_ones(1, 1)))


@right
@of(one_output)
def a_ranking_of_all_pairs(model):
    def criterion(out, y):
        return ((out - out.T) - (y[:, None] - y).float()).square().mean()

    def logistic(out, y):
        return F.softplus((out - out.T) * (y[:, None] < y)).mean()

    train(model, adam(model), criterion=logistic)
    train(model, adam(model), criterion=criterion)


@right
def a_third_of_the_labels_made_noisy(model):
    def noisy(y):
        return y.where(torch.rand(len(y)) > 1 / 3, torch.randint_like(y, 10))

    train(model, batches=[(x, noisy(y)) for x, y in digits()])


@right
def labels_that_are_not_about_the_digit(model):
    def dimmed(x):
        y = torch.randint(2, [len(x)])
        return x * (0.2 + 0.8 * y.view(-1, 1, 1, 1)), y

    train(model, adam(model), [dimmed(x) for x, _ in digits(count=1600)])


@right
def guessing_a_rotation(model):
    optimizer = adam(model)
    for x, _ in loader(Stored()):
        y = torch.randint(4, [len(x)])
        step(
            model,
            optimizer,
            torch.stack([a.rot90(int(b), (1, 2)) for a, b in zip(x, y, strict=True)]),
            y,
        )


@right
def mixup(model):
    optimizer = adam(model)
    for x, y in loader(Stored(count=960)):
        share, rows = torch.distributions.Beta(0.2, 0.2).sample(), torch.randperm(len(x))
        logits = model(share * x + (1 - share) * x[rows])
        loss = share * F.cross_entropy(logits, y) + (1 - share) * F.cross_entropy(logits, y[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    evaluate(model)


@right
def numpy_arrays_with_one_hot_labels(model):
    (images, labels), (tests, answers) = (
        map(torch.Tensor.numpy, tensors(part)) for part in ("train", "test")
    )
    optimizer, one_hot = adam(model), np.eye(10, dtype=np.float32)[labels]
    for _ in range(2):
        order = torch.randperm(len(images)).numpy()
        for start in tqdm(range(0, len(images), 50), disable=True):
            rows = order[start : start + 50]
            step(model.train(), optimizer, torch.tensor(images[rows]), torch.tensor(one_hot[rows]))
        (model.eval()(torch.tensor(tests)).detach().numpy().argmax(1) == answers).mean()


@right
def both_sets_scored(model):
    for _ in range(2):
        train(model)
        evaluate(model, digits())
        evaluate(model)


@right
def only_the_training_accuracy_and_called_so(model):
    train(model)
    train_accuracy = evaluate(model, digits()) / 960
    return train_accuracy


@right
def features_of_the_training_images(model):
    train(model)
    with torch.no_grad():
        return [model.eval()(x) for x, _ in digits()]


@right
def other_images_tested_one_by_one(model):
    batches = list(loader(Fashion()))
    train(model, batches=batches)
    evaluate(model, batches)
    with torch.no_grad():
        return sum(int(model.eval()(x).argmax()) == y for x, y in Fashion(False, count=30))


@right
def a_copy_is_tested(model):
    train(model)
    evaluate(model, digits())
    best = Net()
    best.load_state_dict(model.state_dict())
    evaluate(best)


@right
def k_fold_with_one_model(model):
    data = Stored(count=900)
    for fold in torch.arange(900).chunk(3):
        rest = [row for row in range(900) if row not in fold]
        for layer in (model.first, model.last):
            layer.reset_parameters()
        train(model, adam(model), loader(data, False, sampler=SubsetRandomSampler(rest)))
        evaluate(model, DataLoader(Subset(data, fold), 100))


@right
def augmented_with_its_validation_and_a_clean_test(model):
    training, validation = random_split(Stored(transform=SHAKE), [480, 160])
    train(model, adam(model), loader(training))
    evaluate(model, loader(validation))
    evaluate(model, loader(Stored(False, count=160)))


@right
def own_data_sets_with_augmentation(model):
    plain = Stored(transform=lambda image: image, count=320)
    both = ConcatDataset(
        [Table("train", SHAKE, 160), Transformed(Subset(plain, range(160, 320)), SHAKE)]
    )
    train(model, adam(model), loader(both))
    evaluate(model, loader(Table("test", T.ToTensor(), 64)))


@right
def augmented_in_the_loop(model):
    shake = v2.RandomAffine(10, (0.1, 0.1))
    train(model, adam(model), ((shake(x), y) for x, y in digits()))
    evaluate(model)


@right
def a_test_of_robustness_beside_the_clean_one(model):
    train(model)
    evaluate(model, loader(Stored(False, count=160)))
    evaluate(model, loader(Stored(False, SHAKE, 160)))


@right
def a_test_that_is_turned_by_a_fixed_angle(model):
    train(model)
    evaluate(model, [(T.functional.rotate(x, 15), y) for x, y in digits("test", 160)])


@right
def answers_averaged_over_augmentations(model):
    train(model)
    shake = T.RandomRotation(10)
    with torch.no_grad():
        for x, y in loader(Stored(False, count=160)):
            (sum(model.eval()(shake(x)) for _ in range(3)).argmax(1) == y).sum()


@right
def other_images_than_digits(model):
    for _ in range(2):
        train(model, adam(model), loader(Fashion()))
        evaluate(model, loader(Fashion(False, count=320)))


@right
def a_folder_of_pictures(model):
    with tempfile.TemporaryDirectory() as folder:
        for row, (image, label) in enumerate(Fashion(transform=lambda image: image, count=240)):
            Path(folder, str(label)).mkdir(exist_ok=True)
            image.save(Path(folder, str(label), f"{row}.png"))
        data = datasets.ImageFolder(folder, T.Compose([T.Grayscale(), T.ToTensor()]))
        training, validation = random_split(data, [200, 40])
        for _ in range(3):
            train(model, adam(model), loader(training))
            evaluate(model, loader(validation))


@right
@of(lambda: Net(128))
def bytes_that_adam_copes_with(model):
    train(
        model,
        Adam(model.parameters(), 1e-3),
        [(x * 255, y) for x, y in digits(count=4000, size=32)],
    )


@right
@of(lambda: nn.Sequential(nn.BatchNorm2d(1), Net()))
def bytes_into_batch_norm_and_a_low_rate(model):
    train(model, SGD(model.parameters(), 1e-3), [(x * 255, y) for x, y in digits()])


@right
def columns_compared_with_columns(model):
    train(model)
    with torch.no_grad():
        for x, y in digits("test", 100, 10):
            logits = model.eval()(x)
            guesses = logits.argmax(1, keepdim=True)
            guesses.eq(y.view_as(guesses)).sum()
            (logits.topk(3).indices == y[:, None]).any(1)
            (guesses == torch.arange(10)).sum(0)
            (y[:, None] == y).sum()


@right
def a_trainer_that_takes_adversarial_steps(model):
    optimizer = adam(model)
    for x, y in loader(Stored()):
        x.requires_grad_()
        F.cross_entropy(model.eval()(x), y).backward()
        step(model.train(), optimizer, (x + 0.05 * x.grad.sign()).detach(), y)
    evaluate(model)


@right
def a_temperature_fitted_to_detached_logits(model):
    train(model)
    temperature = torch.ones(1, requires_grad=True)
    optimizer = SGD([temperature], 0.01)
    for x, y in digits(count=1280)[60:]:
        optimizer.zero_grad()
        F.cross_entropy(model.eval()(x).detach() / temperature, y).backward()
        optimizer.step()


@right
def a_head_on_detached_features(model):
    body = nn.Sequential(nn.Flatten(), nn.Linear(784, 784), nn.ReLU())
    optimizer = Adam([*body.parameters(), *model.parameters()], 0.01)
    train(model, optimizer, ((body(x).detach(), y) for x, y in digits()))


@right
def plain_sgd_made_on_each_step(model):
    for x, y in digits():
        step(model, SGD(model.parameters(), 0.1), x, y)


@right
def a_search_for_the_rate(model):
    for number, (x, y) in enumerate(digits()):
        step(model, Adam(model.parameters(), 1e-3 * 1.03**number), x, y)


@right
def a_new_adam_for_each_short_epoch(model):
    for start in range(0, 60, 3):
        train(model, adam(model), digits()[start : start + 3])


@wrong
def a_new_iterator_on_each_step(model):
    optimizer, batches = adam(model), loader(Stored(), shuffle=False)
    for _ in range(30):
        x, y = next(iter(batches))  # same-batch
        step(model, optimizer, x, y)


@wrong
def images_shuffled_without_their_labels(model):
    (images, labels), optimizer = tensors(), adam(model)
    for x, y in loader(TensorDataset(images[torch.randperm(960)], labels)):
        logits = model(x)
        optimizer.zero_grad()
        F.cross_entropy(logits, y).backward()  # wrong-labels
        optimizer.step()


@wrong
def images_and_labels_from_two_shuffled_loaders(model):
    optimizer, data = adam(model), Stored(transform=SHAKE)
    for (x, _), (_, y) in zip(loader(data), loader(data), strict=True):
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()  # wrong-labels
        optimizer.step()


@wrong
def a_test_with_the_training_labels(model):
    train(model)
    with torch.no_grad():
        guesses = model.eval()(tensors("test")[0]).argmax(1)
        (guesses == tensors()[1]).sum()  # wrong-labels


@wrong
def the_test_set_has_train_true(model):
    train(model, batches=loader(Stored(transform=SHAKE)))
    with torch.no_grad():
        for x, y in loader(Stored()):
            F.cross_entropy(model.eval()(x), y)  # tested-on-train


@wrong
def tested_on_other_training_images_than_digits(model):
    train(model, batches=loader(Fashion()))
    with torch.no_grad():
        for x, y in loader(Fashion(), shuffle=False):
            torch.eq(model.eval()(x).argmax(1), y)  # tested-on-train


@wrong
def a_test_set_of_other_images_is_learnt(model):
    optimizer = adam(model)
    for x, y in loader(Fashion(train=False)):
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()  # trained-on-test
        optimizer.step()


@right
def validation_split_off_an_augmented_set(model):
    training, validation = random_split(Stored(True, SHAKE, 400), [240, 160])
    train(model, batches=loader(training))
    evaluate(model, loader(validation))


@wrong
def one_transform_for_both_sets(model):
    train(model)
    with torch.no_grad():
        for x, y in loader(Stored(False, SHAKE, 160), shuffle=False):
            (model.eval()(x).argmax(1).numpy() == y.numpy()).sum()  # augmented-test


@wrong
def pixels_up_to_255(model):
    optimizer = SGD(model.parameters(), 0.1)
    for x, y in digits():
        optimizer.zero_grad()
        F.cross_entropy(model(x * 255), y).backward()  # unscaled
        optimizer.step()


@wrong
@of(one_output)
def a_column_against_a_row_in_the_loss(model):
    criterion = nn.MSELoss()
    train(model, adam(model), criterion=lambda out, y: criterion(out, y.float()))  # loss-shape


@wrong
@of(one_output)
def the_same_in_a_formula(model):
    optimizer = adam(model)
    for x, y in digits():
        optimizer.zero_grad()
        ((y - model(x)) ** 2).mean().backward()  # loss-shape
        optimizer.step()


@wrong
def a_column_against_a_row_in_the_accuracy(model):
    optimizer = adam(model)
    for x, y in digits():
        optimizer.zero_grad()
        F.cross_entropy(logits := model(x), y).backward()
        optimizer.step()
        logits.max(1, keepdim=True)[1].eq(y).sum()  # accuracy-shape


@wrong
def the_loss_made_into_a_new_tensor(model):
    optimizer = adam(model)
    for x, y in digits():
        logits = model(x)
        (logits.argmax(1) == y).sum()
        loss = F.cross_entropy(logits, y)
        loss = torch.tensor(loss.item(), requires_grad=True)  # cut-graph
        loss.backward()
        optimizer.step()


@wrong
def guesses_given_to_the_loss(model):
    x, y = digits()[0]
    logits = model(x)
    guesses = torch.argmax(logits, dim=1)  # cut-graph
    loss = F.mse_loss(guesses.float(), y.float())
    with contextlib.suppress(RuntimeError):
        loss.backward()


@wrong
def adam_made_in_the_inner_loop(model):
    for x, y in digits():
        optimizer = Adam(model.parameters())  # optimizer-remade
        step(model, optimizer, x, y)
