"""Right loops of other kinds of model, and of Lightning."""

import logging
import warnings

import torch
import torch.nn.functional as F
from torch import nn
from torch.optim import Adam
from torch.utils.data import DataLoader, random_split

from tests.watching.data_loops import Stored, adam, loader
from tests.watching.loops import Net, digits, evaluate, of, right, train


def dense(inputs, outputs, *last):
    return nn.Sequential(nn.Linear(inputs, 16), nn.LeakyReLU(), nn.Linear(16, outputs), *last)


class Vae(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = dense(784, 20), dense(10, 784, nn.Sigmoid())

    def forward(self, x):
        mean, spread = self.encoder(x.flatten(1)).chunk(2, dim=1)
        return mean, spread, self.decoder(mean + torch.randn_like(mean) * (spread / 2).exp())


class WithLoss(Net):
    def forward(self, x, y=None):
        logits = super().forward(x)
        return logits.argmax(1), logits, None if y is None else F.cross_entropy(logits, y)


@right
@of(lambda: dense(784, 784, nn.Sigmoid()))
def a_denoising_autoencoder(model):
    optimizer = adam(model)
    for x, _ in loader(Stored()):
        optimizer.zero_grad()
        F.mse_loss(model((x + 0.3 * torch.randn_like(x)).flatten(1)), x.flatten(1)).backward()
        optimizer.step()
    with torch.no_grad():
        for x, _ in loader(Stored(False, count=64)):
            F.mse_loss(model(x.flatten(1)), x.flatten(1))


@right
@of(lambda: dense(784, 10))
def an_encoder_of_ten_features_and_its_decoder(model):
    decoder = dense(10, 784)
    optimizer = Adam([*model.parameters(), *decoder.parameters()])
    for x, _ in loader(Stored()):
        optimizer.zero_grad()
        (decoder(model(x.flatten(1))) - x.flatten(1)).square().mean().backward()
        optimizer.step()


@right
@of(Vae)
def a_vae(model):
    def loss(x):
        mean, spread, image = model(x)
        prior = (1 + spread - mean**2 - spread.exp()).sum() / 2
        return F.binary_cross_entropy(image, x.flatten(1), reduction="sum") - prior

    optimizer = adam(model)
    for x, _ in loader(Stored()):
        optimizer.zero_grad()
        loss(x).backward()
        optimizer.step()
    with torch.no_grad():
        sum(loss(x) for x, _ in loader(Stored(False, count=64)))
        model.decoder(torch.randn(8, 10))


def gan(generator, critic):
    optimizers, criterion = [Adam(one.parameters()) for one in (generator, critic)], nn.BCELoss()
    for _ in range(2):
        for x, _ in loader(Stored(count=480)):
            real, fake = torch.ones(len(x), 1), torch.zeros(len(x), 1)
            made = generator(torch.randn(len(x), 8))
            optimizers[0].zero_grad()
            criterion(critic(made), real).backward()
            optimizers[0].step()
            of_real, of_fake = critic(x.flatten(1)), critic(made.detach())
            optimizers[1].zero_grad()
            ((criterion(of_real, real) + criterion(of_fake, fake)) / 2).backward()
            optimizers[1].step()
        with torch.no_grad():
            generator(torch.randn(4, 8))


@right
@of(lambda: dense(8, 784, nn.Sigmoid()))
def a_generator(model):
    gan(model, dense(784, 1, nn.Dropout(0.1), nn.Sigmoid()))


@right
@of(lambda: dense(8, 784, nn.BatchNorm1d(784), nn.Sigmoid()))
def a_generator_that_is_called_for_each_loss(model):
    critic, real = dense(784, 1), torch.ones(16, 1)
    optimizers = Adam(critic.parameters()), Adam(model.parameters())
    for x, _ in digits():
        fakes = model(torch.randn(16, 8)).detach()
        optimizers[0].zero_grad()
        F.binary_cross_entropy_with_logits(critic(fakes), 1 - real).backward()
        F.binary_cross_entropy_with_logits(critic(x.flatten(1)), real).backward()
        optimizers[0].step()
        optimizers[1].zero_grad()
        F.binary_cross_entropy_with_logits(critic(model(torch.randn(16, 8))), real).backward()
        optimizers[1].step()


@right
@of(lambda: dense(784, 1, nn.Sigmoid()))
def a_discriminator(model):
    gan(dense(8, 784, nn.Sigmoid()), model)


@right
@of(lambda: dense(784, 1))
def a_critic_with_a_gradient_penalty(model):
    generator = dense(8, 784)
    optimizers = Adam(generator.parameters()), Adam(model.parameters())
    for number, (x, _) in enumerate(digits()):
        x, made = x.flatten(1), generator(torch.randn(16, 8))
        between = ((x + made.detach()) / 2).requires_grad_()
        (slope,) = torch.autograd.grad(model(between).sum(), between, create_graph=True)
        optimizers[1].zero_grad()
        (model(made).mean() - model(x).mean() + (slope.norm(dim=1) - 1).square().mean()).backward()
        optimizers[1].step()
        optimizers[0].zero_grad()
        if number % 5 == 0:
            (-model(generator(torch.randn(16, 8))).mean()).backward()
            optimizers[0].step()


@right
@of(WithLoss)
def a_model_that_returns_its_loss(model):
    optimizer = adam(model)
    for x, y in digits():
        optimizer.zero_grad()
        model(x, y)[2].backward()
        optimizer.step()


@right
@of(lambda: nn.Sequential(Net(), nn.Sigmoid()))
def sigmoids_against_one_hot_labels(model):
    train(
        model,
        adam(model),
        criterion=lambda out, y: F.binary_cross_entropy(out, F.one_hot(y, 10).float()),
    )
    evaluate(model)


@right
@of(lambda: nn.Sequential(Net(), nn.Softmax(1)))
def the_log_of_a_softmax(model):
    train(model, criterion=lambda out, y: F.nll_loss(out.log(), y))


@right
@of(lambda: nn.Sequential(nn.BatchNorm2d(1).requires_grad_(False), Net(dropout=0)))
def a_frozen_batch_norm_in_evaluation_mode(model):
    train(model.eval())


@right
def a_gradient_scaler(model):
    optimizer, scaler = adam(model), torch.amp.GradScaler("cpu")
    for x, y in digits():
        optimizer.zero_grad()
        loss = -model(x).log_softmax(1)[range(len(y)), y].mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()


@right
def a_scripted_loss(model):
    def loss(logits: torch.Tensor, y: torch.Tensor):
        return F.cross_entropy(logits, y) + 0 * F.mse_loss(logits, logits)

    with warnings.catch_warnings(action="ignore"):
        train(model, criterion=torch.jit.script(loss))


@right
@of(lambda: nn.Sequential(nn.Flatten(), nn.Linear(784, 5)))
def a_test_with_classes_that_were_not_learnt(model):
    train(model, batches=[(x, y % 5) for x, y in digits()])
    evaluate(model)


def lightning_module(calls_itself):
    import lightning
    import torchmetrics

    class Lit(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net, self.accuracy = Net(), torchmetrics.Accuracy("multiclass", num_classes=10)

        def forward(self, x):
            return self.net(x)

        def judge(self, batch, name):
            logits = self(batch[0]) if calls_itself else self.net(batch[0])
            loss = F.cross_entropy(logits, batch[1])
            scores = {f"{name}_loss": loss, f"{name}_accuracy": self.accuracy(logits, batch[1])}
            self.log_dict(scores, on_step=False, on_epoch=True)
            return loss

        def training_step(self, batch, number):
            return self.judge(batch, "training")

        def validation_step(self, batch, number):
            self.judge(batch, "validation")

        def test_step(self, batch, number):
            self.judge(batch, "test")

        def configure_optimizers(self):
            return adam(self)

    return Lit()


def fit_with_lightning(model):
    """Returns what Lightning logged last."""
    import lightning

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    training, validation = random_split(Stored(), [500, 140])
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    with warnings.catch_warnings(action="ignore"):
        trainer = lightning.Trainer(max_epochs=2, accelerator="cpu", **quiet)
        trainer.fit(model, loader(training), DataLoader(validation, 50))
        logged = {name: float(value) for name, value in trainer.callback_metrics.items()}
        return (
            logged | trainer.test(model, DataLoader(Stored(False, count=200), 64), verbose=False)[0]
        )
