from torch import nn


def block(channels, activation):
    return nn.Sequential(nn.Conv2d(1, channels, 5, stride=3), activation())
