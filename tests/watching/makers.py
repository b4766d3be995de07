"""Loops whose models return images. Each gives the model to watch, and a function that trains."""

import torch
import torch.nn.functional as F
from torch import nn

from mnist_app.data import mnist


def batches(count):
    return (mnist.load("train")[0][: 32 * count] / 255).split(32)


def layers(inputs, outputs, *last):
    return nn.Sequential(nn.Linear(inputs, 64), nn.LeakyReLU(0.2), nn.Linear(64, outputs), *last)


def step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def autoencoder():
    model = nn.Sequential(
        nn.Flatten(), layers(784, 784, nn.Sigmoid()), nn.Unflatten(1, (1, 28, 28))
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.003)

    def train(count):
        for images in batches(count):
            step(optimizer, F.mse_loss(model(images), images))

    return model, train


class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = layers(784, 16), layers(8, 784, nn.Sigmoid())

    def forward(self, x):
        mean, log_variance = self.encoder(x.flatten(1)).chunk(2, dim=1)
        code = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        return self.decoder(code), mean, log_variance


def vae():
    model = VAE()
    optimizer = torch.optim.Adam(model.parameters(), 0.003)

    def train(count):
        for images in batches(count):
            made, mean, log_variance = model(images)
            divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum() / 2
            error = F.binary_cross_entropy(made, images.flatten(1), reduction="sum")
            step(optimizer, error + divergence)

    return model, train


def gan():
    generator, judge = layers(256, 784, nn.Tanh()), layers(784, 1, nn.Sigmoid())
    for_generator, for_judge = (torch.optim.Adam(m.parameters(), 0.001) for m in (generator, judge))
    real, fake = torch.ones(32, 1), torch.zeros(32, 1)

    def train(count):
        for images in batches(count):
            made = generator(torch.randn(32, 256))
            loss = F.binary_cross_entropy(judge(images.flatten(1) * 2 - 1), real)
            step(for_judge, loss + F.binary_cross_entropy(judge(made.detach()), fake))
            step(for_generator, F.binary_cross_entropy(judge(made), real))

    return generator, train
