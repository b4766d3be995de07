"""Write the source of an nn.Module from a few choices."""

import math
import re
from dataclasses import dataclass

from mnist_app.errors import UserError
from mnist_app.findings import Place
from mnist_app.runs.blueprint import Blueprint

POOLINGS = {"max": "MaxPool2d", "average": "AvgPool2d", "none": None}
INITIALISATIONS = {
    "default": None,
    "kaiming": "nn.init.kaiming_normal_(layer.weight)",
    "normal": "nn.init.normal_(layer.weight)",
    "constant": "nn.init.constant_(layer.weight, 0.01)",
    "zeros": "nn.init.zeros_(layer.weight)",
}
TITLES = {
    "channels": "Convolution channels",
    "hidden": "Hidden sizes",
    "activation": "Activation",
    "pooling": "Pooling",
    "init": "Initialisation",
    "dropout": "Dropout",
    "batch_norm": "Batch norm",
}
CHOICES = {
    "activation": ("ReLU", "LeakyReLU", "GELU", "Tanh", "Sigmoid", "none"),
    "pooling": tuple(POOLINGS),
    "init": tuple(INITIALISATIONS),
    "batch_norm": ("true", "false"),
}
MAX_CONVOLUTIONS, MAX_CHANNELS = 4, 256
MAX_HIDDEN_LAYERS, MAX_HIDDEN = 20, 2048
MAX_PARAMETERS = 5_000_000
FILE = "built_net.py"

TEMPLATE = """from torch import nn


class BuiltNet(nn.Module):
    def __init__(self, num_classes={classes}):
        super().__init__()
        self.layers = nn.Sequential(
{layers}
        )
{initialise}
    def forward(self, x):  # (B, 1, 28, 28)
        return self.layers(x)
"""
INITIALISE = """\
        for layer in self.layers:
            if isinstance(layer, (nn.Conv2d, nn.Linear)):
                {weights}
                nn.init.zeros_(layer.bias)
"""


@dataclass(frozen=True)
class Design:
    """The builder's fields as they were typed. `blueprint` checks them."""

    channels: str = "16, 32"
    hidden: str = "64"
    activation: str = "ReLU"
    pooling: str = "max"
    init: str = "default"
    dropout: str = "0"
    batch_norm: str = "true"

    def blueprint(self, classes: int = 10) -> Blueprint:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise UserError(f"{TITLES[name]} must be one of: {', '.join(choices)}.")
        weights = INITIALISATIONS[self.init]
        source = TEMPLATE.format(
            classes=classes,
            layers="\n".join(" " * 12 + line for line in self._layers(classes)),
            initialise=INITIALISE.format(weights=weights) if weights else "",
        )
        places = [Place(FILE, number) for number in range(1, source.count("\n") + 1)]
        files, arguments = {FILE: source}, {"num_classes": str(classes)}
        return Blueprint("BuiltNet", FILE.removesuffix(".py"), files, arguments, {FILE: places})

    def _layers(self, classes: int) -> list[str]:
        activation = [] if self.activation == "none" else [f"nn.{self.activation}(),"]
        pool, norm = POOLINGS[self.pooling], self.batch_norm == "true"
        lines, parameters = [], 0
        inputs, side = 1, 28
        for channels in self._sizes("channels", MAX_CONVOLUTIONS, MAX_CHANNELS):
            lines.append(f"nn.Conv2d({inputs}, {channels}, kernel_size=3, padding=1),")
            lines += [f"nn.BatchNorm2d({channels}),"] * norm + activation
            if pool:
                lines.append(f"nn.{pool}(2),")
                side //= 2
            lines[-1] += f"  # (B, {channels}, {side}, {side})"
            parameters += (inputs * 9 + (3 if norm else 1)) * channels
            inputs = channels

        width = f"{inputs} * {side} * {side}" if lines else "28 * 28"
        inputs *= side * side
        lines.append(f"nn.Flatten(),  # (B, {inputs})")
        for size in self._sizes("hidden", MAX_HIDDEN_LAYERS, MAX_HIDDEN):
            lines.append(f"nn.Linear({width}, {size}),  # (B, {size})")
            lines += [f"nn.BatchNorm1d({size}),"] * norm + activation
            parameters += (inputs + (3 if norm else 1)) * size
            inputs, width = size, str(size)
        if dropout := self._dropout():
            lines.append(f"nn.Dropout({dropout:g}),")
        lines.append(f"nn.Linear({width}, num_classes),  # (B, {classes})")

        parameters += (inputs + 1) * classes
        if parameters > MAX_PARAMETERS:
            raise UserError(
                f"That would be {parameters:,} parameters, and the builder's limit is "
                f"{MAX_PARAMETERS:,}. Use pooling, or smaller layers."
            )
        return lines

    def _sizes(self, field: str, most: int, largest: int) -> list[int]:
        words = getattr(self, field).strip(" []()").replace(",", " ").split()
        valid = all(re.fullmatch(r"[1-9][0-9]{0,3}", w) and int(w) <= largest for w in words)
        if not valid or len(words) > most:
            raise UserError(
                f"{TITLES[field]} must be up to {most} numbers from 1 to {largest}, such as 16, 32."
            )
        return [int(word) for word in words]

    def _dropout(self) -> float:
        try:
            share = float(self.dropout or 0)
        except ValueError:
            share = math.nan
        if not 0 <= share <= 0.9:
            raise UserError("Dropout must be a number from 0 to 0.9.")
        return share
