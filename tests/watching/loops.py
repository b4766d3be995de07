"""Training loops as courses write them. A wrong one marks the line that is to blame."""

import contextlib
import copy
import io

import torch
import torch.nn.functional as F
from torch import nn
from torch.optim import SGD, Adam, lr_scheduler
from torch.utils.data import DataLoader, TensorDataset

from mnist_app.data import mnist
from mnist_app.watching.hooks import Hooks

RIGHT, WRONG = [], []


def right(loop):
    RIGHT.append(loop)
    return loop


def of(make):
    """The loop is given this model, and not a `Net`."""

    def note(loop):
        loop.make = make
        return loop

    return note


def wrong(loop):
    WRONG.append(loop)
    return loop


class Net(nn.Module):
    def __init__(self, hidden=16, dropout=0.1):
        super().__init__()
        self.first = nn.Linear(784, hidden)
        self.dropout = nn.Dropout(dropout)
        self.last = nn.Linear(hidden, 10)

    def forward(self, x):
        return self.last(self.dropout(F.relu(self.first(x.flatten(1)))))


@contextlib.contextmanager
def followed(model):
    """The hooks alone, which show nothing and save nothing."""
    hooks = Hooks(model, news=lambda loop: None)
    hooks.attach()
    try:
        yield hooks
    finally:
        hooks.finish(is_complete=True)
    if hooks.fault:
        raise hooks.fault


def digits(part="train", count=960, size=16):
    images, labels = mnist.load(part)
    return list(zip((images[:count] / 255).split(size), labels[:count].split(size), strict=True))


def step(model, optimizer, x, y, criterion=F.cross_entropy):
    optimizer.zero_grad()
    criterion(model(x), y).backward()
    optimizer.step()


def train(model, optimizer=None, batches=None, criterion=F.cross_entropy, then=lambda: None):
    optimizer = optimizer or SGD(model.parameters(), 0.1)
    for x, y in batches or digits():
        step(model, optimizer, x, y, criterion)
        then()


@torch.no_grad()
def evaluate(model, batches=None):
    model.eval()
    batches = batches or digits("test", 64)
    correct = sum((model(x).argmax(1) == y).sum().item() for x, y in batches)
    model.train()
    return correct


@right
def tutorial(model):
    dataset = TensorDataset(*digits(size=960)[0])
    optimizer, criterion = Adam(model.parameters()), nn.CrossEntropyLoss()
    for _ in range(2):
        train(model, optimizer, DataLoader(dataset, 32, shuffle=True), criterion)
        evaluate(model)


@right
def zero_grad_last(model):
    optimizer = SGD(model.parameters(), 0.1)
    for x, y in digits():
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
        optimizer.zero_grad()


@right
def zero_grad_after_forward_and_not_to_none(model):
    optimizer = SGD(model.parameters(), 0.1, momentum=0.5)
    for x, y in digits():
        loss = F.cross_entropy(model(x), y)
        model.zero_grad(set_to_none=False)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()


@right
def accumulation(model, every=4):
    optimizer = SGD(model.parameters(), 0.1)
    for number, (x, y) in enumerate(digits(), 1):
        (F.cross_entropy(model(x), y) / every).backward()
        if number % every == 0:
            optimizer.step()
            optimizer.zero_grad()


@right
def one_step_an_epoch(model):
    accumulation(model, every=60)


@right
def losses_added_up(model):
    optimizer, batches = SGD(model.parameters(), 0.02), digits()
    for start in range(0, 60, 6):
        optimizer.zero_grad()
        sum(F.cross_entropy(model(x), y) for x, y in batches[start : start + 6]).backward()
        optimizer.step()


@right
def by_hand(model):
    for x, y in digits():
        F.cross_entropy(model(x), y).backward()
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.1 * weight.grad
                weight.grad.zero_()


@right
def by_hand_through_data(model):
    for x, y in digits():
        model.zero_grad()
        F.cross_entropy(model(x), y).backward()
        for weight in model.parameters():
            weight.data.sub_(0.1 * weight.grad)


@right
def autograd_grad(model):
    weights = list(model.parameters())
    for x, y in digits():
        gradients = torch.autograd.grad(F.cross_entropy(model(x), y), weights)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.data -= 0.1 * gradient


@right
def mse_on_one_hot(model):
    train(
        model, criterion=lambda logits, y: F.mse_loss(logits.softmax(1), F.one_hot(y, 10).float())
    )


@right
def nll_of_log_softmax(model):
    train(model, criterion=lambda logits, y: F.nll_loss(logits.log_softmax(1), y))


@right
def cross_entropy_of_log_softmax(model):
    train(model, criterion=lambda logits, y: F.cross_entropy(logits.log_softmax(1), y))


@right
def own_formula(model):
    train(model, criterion=lambda logits, y: -logits.log_softmax(1)[range(len(y)), y].mean())


@right
def frozen_layer(model):
    model.first.requires_grad_(False)
    train(model, SGD(model.last.parameters(), 0.1))


@right
def frozen_last_layer_then_thawed(model):
    optimizer = SGD(model.parameters(), 0.1)
    model.last.requires_grad_(False)
    train(model, optimizer)
    model.last.requires_grad_(True)
    model.first.requires_grad_(False)
    train(model, optimizer)


@right
def an_optimiser_a_layer(model):
    optimizers = [SGD(model.first.parameters(), 0.1), Adam(model.last.parameters())]
    for x, y in digits():
        model.zero_grad()
        F.cross_entropy(model(x), y).backward()
        for optimizer in optimizers:
            optimizer.step()


@right
def a_new_optimiser_each_epoch(model):
    train(model)
    train(model, Adam(model.parameters()))


@right
def warm_up(model):
    optimizer = SGD(model.parameters(), 0.1)
    scheduler = lr_scheduler.LambdaLR(optimizer, lambda step: max(0, step - 25) / 35)
    train(model, optimizer, then=scheduler.step)


@right
def one_cycle(model):
    optimizer = SGD(model.parameters(), 0.1)
    train(model, optimizer, then=lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=60).step)


@right
def cosine(model):
    optimizer = SGD(model.parameters(), 0.1)
    train(model, optimizer, then=lr_scheduler.CosineAnnealingLR(optimizer, 60).step)


@right
def whole_sorted_set_with_a_scheduler(model):
    (x, y), optimizer = digits(count=200, size=200)[0], SGD(model.parameters(), 0.1)
    batches = [(x[y.argsort()], y.sort().values)] * 60
    train(model, optimizer, batches, then=lr_scheduler.StepLR(optimizer, 3).step)


@right
def lbfgs(model):
    (x, y), optimizer = digits(size=64)[0], torch.optim.LBFGS(model.parameters(), 0.1, max_iter=8)

    def closure():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        return loss

    for _ in range(5):
        optimizer.step(closure)


@right
def forward_called_directly(model):
    optimizer = SGD(model.parameters(), 0.1)
    for x, y in digits():
        step(model.forward, optimizer, x, y)


@right
def a_test_with_gradients_on(model):
    for _ in range(2):
        train(model.train())
        model.eval()
        total = sum(F.cross_entropy(model(x), y) for x, y in digits("test", 96))
    return total


@right
def the_same_batch_again_for_its_accuracy(model):
    optimizer = SGD(model.parameters(), 0.1)
    for x, y in digits():
        step(model, optimizer, x, y)
        with torch.no_grad():
            model(x).argmax(1).eq(y).sum()


@right
def saliency_of_test_images(model):
    train(model)
    model.eval()
    for x, y in digits("test", 480):
        model.zero_grad()
        F.cross_entropy(model(x.requires_grad_()), y).backward()


@right
def noise_and_shifts(model):
    train(model, batches=[(x.roll(1, 3) + 0.2 * torch.randn_like(x), y) for x, y in digits()])
    evaluate(model)


@right
def each_set_standardised_by_itself(model):
    def standardised(batches):
        return [((x - x.mean()) / x.std(), y) for x, y in batches]

    train(model, batches=standardised(digits()))
    evaluate(model, standardised(digits("test", 64)))


@right
def dropout_kept_on_to_sample_answers(model):
    train(model)
    model.eval().dropout.train()
    with torch.no_grad():
        for x, y in digits("test", 64):
            F.cross_entropy(model(x), y)


@right
def one_image_a_step(model):
    train(model, SGD(model.parameters(), 0.01), digits(count=150, size=1))


@right
def best_copy_kept(model):
    for _ in range(2):
        train(model)
        evaluate(copy.deepcopy(model))
        torch.save(model, io.BytesIO())


@right
def a_teacher_that_gets_gradients(model):
    teacher, optimizer = Net().eval(), SGD(model.parameters(), 0.1)
    for x, _ in digits():
        optimizer.zero_grad()
        targets = teacher(x).softmax(1)
        F.cross_entropy(model(x), targets).backward()
        optimizer.step()


@right
def mixed_precision(model):
    optimizer = SGD(model.parameters(), 0.1)
    for x, y in digits(count=400):
        with torch.autocast("cpu"):
            loss = F.cross_entropy(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


@right
def a_gan(model):
    generator = nn.Sequential(nn.Linear(4, 784), nn.BatchNorm1d(784), nn.Sigmoid())
    optimizers = Adam(model.parameters()), Adam(generator.parameters())

    def loss(images, is_real):
        return F.cross_entropy(model(images), torch.full((len(images),), is_real))

    for x, _ in digits():
        fake = generator(torch.randn(len(x), 4))
        optimizers[0].zero_grad()
        loss(x, 1).backward()
        loss(fake.detach(), 0).backward()
        optimizers[0].step()
        optimizers[1].zero_grad()
        loss(fake, 1).backward()
        optimizers[1].step()


@wrong
def zero_grad_forgotten(model):
    optimizer = SGD(model.parameters(), 0.01)
    for x, y in digits():
        loss = F.cross_entropy(model(x), y)
        loss.backward()  # no-zero-grad
        optimizer.step()


@wrong
def zero_grad_forgotten_by_hand(model):
    for x, y in digits():
        F.cross_entropy(model(x), y).backward()  # no-zero-grad
        for weight in model.parameters():
            weight.data -= 0.01 * weight.grad


@wrong
def step_forgotten(model):
    for x, y in digits():
        model.zero_grad()
        F.cross_entropy(model(x), y).backward()  # no-step


@wrong
def zero_grad_just_before_the_step(model):
    optimizer = SGD(model.parameters(), 0.1)
    for x, y in digits():
        F.cross_entropy(model(x), y).backward()  # no-step
        optimizer.zero_grad()
        optimizer.step()


@wrong
def optimiser_of_another_model(model):
    optimizer = SGD(Net().parameters(), 0.1)
    for x, y in digits():
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()  # wrong-parameters


@wrong
def last_layer_replaced_too_late(model):
    optimizer = SGD(model.parameters(), 0.1)
    model.last = nn.Linear(16, 10)
    for x, y in digits():
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()  # wrong-parameters


@wrong
def left_in_eval(model):
    optimizer = SGD(model.parameters(), 0.1)
    for _ in range(2):
        for x, y in digits():
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()  # eval-while-training
            optimizer.step()
        model.eval()


@wrong
def eval_forgotten(model):
    train(model)
    with torch.no_grad():
        for x, _ in digits("test", 64):
            model(x).argmax(1).numpy()  # training-while-testing


@wrong
def only_training_normalised(model):
    train(model, batches=[((x - 0.1307) / 0.3081, y) for x, y in digits()])
    model.eval()
    for x, y in digits("test", 64):
        F.cross_entropy(model(x), y).item()  # scaling-mismatch


@wrong
def one_test_image_among_the_others(model):
    optimizer, batches = SGD(model.parameters(), 0.1), digits()
    batches[37][0][5] = digits("test", 16)[0][0][3]
    for x, y in batches:
        optimizer.zero_grad()
        F.cross_entropy(model(2 * x - 1), y).backward()  # trained-on-test
        optimizer.step()


@wrong
def sorted_by_class(model):
    (images, labels), optimizer = digits(size=960)[0], SGD(model.parameters(), 0.1)
    for rows in labels.argsort().split(16):
        optimizer.zero_grad()
        F.cross_entropy(model(images[rows]), labels[rows]).backward()  # unshuffled
        optimizer.step()


@wrong
def softmax_twice(model):
    criterion = nn.CrossEntropyLoss()
    train(model, criterion=lambda logits, y: criterion(logits.softmax(1), y))  # wrong-loss


@wrong
def nll_of_logits(model):
    train(model, criterion=lambda logits, y: F.nll_loss(logits, y))  # wrong-loss


@wrong
def scheduler_in_the_inner_loop(model):
    optimizer = SGD(model.parameters(), 0.1)
    scheduler = lr_scheduler.StepLR(optimizer, 1, gamma=0.7)
    for x, y in digits(size=8):
        step(model, optimizer, x, y)
        scheduler.step()  # rate-collapsed
