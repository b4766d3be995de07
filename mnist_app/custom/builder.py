"""Write the source of an nn.Module from a few choices."""

import re
from dataclasses import dataclass

from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint, Place

ACTIVATIONS = ["ReLU", "LeakyReLU", "GELU", "Tanh", "Sigmoid"]
POOLINGS = {"max": "MaxPool2d", "average": "AvgPool2d", "none": None}
MOST_LAYERS = 4  # of each kind
MOST_CHANNELS = 256
MOST_HIDDEN = 2048
MOST_PARAMETERS = 5_000_000
FILE = "built_net.py"

TEMPLATE = """from torch import nn


class BuiltNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
{layers}
        )

    def forward(self, x):  # (B, 1, 28, 28)
        return self.layers(x)
"""


@dataclass(frozen=True)
class Design:
    """The builder's fields as they were typed. `blueprint` checks them."""

    channels: object = "16, 32"
    hidden: object = "64"
    activation: object = "ReLU"
    pooling: object = "max"
    batch_norm: object = True
    dropout: object = 0

    def blueprint(self) -> Blueprint:
        source = TEMPLATE.format(layers="\n".join(" " * 12 + line for line in self._layers()))
        places = [Place(FILE, number) for number in range(1, source.count("\n") + 1)]
        return Blueprint("BuiltNet", FILE.removesuffix(".py"), {FILE: source}, {}, {FILE: places})

    def _layers(self) -> list[str]:
        activation = _choice("Activation", self.activation, ACTIVATIONS)
        pool = POOLINGS[_choice("Pooling", self.pooling, list(POOLINGS))]
        if not (isinstance(self.dropout, int | float) and 0 <= self.dropout <= 0.9):
            raise UserError("Dropout must be a number from 0 to 0.9.")

        lines, parameters = [], 0
        inputs, side = 1, 28
        for channels in _sizes("Convolution channels", self.channels, MOST_CHANNELS):
            lines.append(f"nn.Conv2d({inputs}, {channels}, kernel_size=3, padding=1),")
            if self.batch_norm:
                lines.append(f"nn.BatchNorm2d({channels}),")
            lines.append(f"nn.{activation}(),")
            if pool:
                lines.append(f"nn.{pool}(2),")
                side //= 2
            lines[-1] += f"  # (B, {channels}, {side}, {side})"
            parameters += (inputs * 9 + (3 if self.batch_norm else 1)) * channels
            inputs = channels

        width = f"{inputs} * {side} * {side}" if lines else "28 * 28"
        inputs *= side * side
        lines.append(f"nn.Flatten(),  # (B, {inputs})")
        for size in _sizes("Hidden sizes", self.hidden, MOST_HIDDEN):
            lines.append(f"nn.Linear({width}, {size}),  # (B, {size})")
            if self.batch_norm:
                lines.append(f"nn.BatchNorm1d({size}),")
            lines.append(f"nn.{activation}(),")
            parameters += (inputs + (3 if self.batch_norm else 1)) * size
            inputs, width = size, str(size)
        if self.dropout:
            lines.append(f"nn.Dropout({float(self.dropout):g}),")
        lines.append(f"nn.Linear({width}, 10),  # (B, 10)")

        parameters += (inputs + 1) * 10
        if parameters > MOST_PARAMETERS:
            raise UserError(
                f"That would be {parameters:,} parameters, and the builder's limit is "
                f"{MOST_PARAMETERS:,}. Use pooling, or smaller layers."
            )
        return lines


def _choice(label: str, value: object, choices: list[str]) -> str:
    if value not in choices:
        raise UserError(f"{label} must be one of: {', '.join(choices)}.")
    return str(value)


def _sizes(label: str, text: object, largest: int) -> list[int]:
    words = str(text or "").replace(",", " ").split()
    valid = all(re.fullmatch(r"[1-9][0-9]{0,3}", word) and int(word) <= largest for word in words)
    if not valid or len(words) > MOST_LAYERS:
        raise UserError(
            f"{label} must be up to {MOST_LAYERS} numbers from 1 to {largest}, such as 16, 32."
        )
    return [int(word) for word in words]
