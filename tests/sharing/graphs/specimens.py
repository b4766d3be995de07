"""Small modules that between them use what learners write."""

from mnist_app.runs.blueprint import Blueprint

SOURCE = """\
import torch
import torch.nn.functional as F
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        {layers}
        self.out = nn.LazyLinear(10)

    def forward(self, x):
        {forward}
        return self.out(x.flatten(1))
"""
ROWS = "x = x[:, 0, 10:14]; "  # (B, 4, 28): few steps are quick to trace


def module(layers="pass", forward="x = self.f(x)"):
    return Blueprint("Net", "net", {"net.py": SOURCE.format(layers=layers, forward=forward)}, {})


def chain(*layers):
    return module(f"self.f = nn.Sequential({', '.join(f'nn.{layer}' for layer in layers)})")


def dense(forward):
    return module("self.f = nn.Linear(784, 12)", f"x = self.f(x.view(-1, 784)); {forward}")


def convolved(forward):
    return module("self.f = nn.Conv2d(1, 4, 3, 2)", f"x = self.f(x); {forward}")  # (B, 4, 13, 13)


def recurrent(layer):
    return module(f"self.f = nn.{layer}", ROWS + "x = self.f(x)[0][:, -1]")


ACTIVATIONS = [
    *["F.relu", "F.relu6", "F.leaky_relu", "F.elu", "F.selu", "F.celu", "F.gelu", "F.silu"],
    *["F.mish", "F.softplus", "F.softsign", "F.hardtanh", "F.hardswish", "F.hardsigmoid", "F.glu"],
    *["F.logsigmoid", "F.normalize", "torch.tanh", "torch.sigmoid", "torch.sin", "torch.abs"],
]
SPECIMENS = {
    **{name: dense(f"x = {name}(x)") for name in ACTIVATIONS},
    "gelu by tanh": dense("x = F.gelu(x, approximate='tanh')"),
    "softmax": dense("x = F.softmax(x, 1) + F.log_softmax(x, dim=-1)"),
    "arithmetic": dense("x = (1 - x).clamp(-1, 1) ** 3 / (2 + x.std(1, keepdim=True)) + x.mean()"),
    "max and min": dense("x = x.max(1, keepdim=True)[0] * x - x.min(0).values + x.max()"),
    "in place": dense("y = x.clone(); y[:, 2:5] *= 2; y[:, ::5] = 0; y += x; x = y.relu_()"),
    "indexing": dense(
        "x = torch.stack([x[:, [3, -1]], x.flip(1)[:, :2], x.roll(1, 1)[:, 1::7]], 1)"
    ),
    "noise": dense("x = x + torch.randn_like(x) * self.training"),
    "masks": dense("x = x.clamp_max(1) * ~(x < 0) + x.detach() // 0.3 + x.ceil() * x.round()"),
    "own dropout": dense("x = x * torch.bernoulli(x.detach().sigmoid()) * (torch.rand(12) < 0.9)"),
    "prelu": chain("Conv2d(1, 3, 5, 3)", "PReLU(3)"),
    "convolutions": chain(
        "Conv2d(1, 4, (3, 2), (2, 1), (1, 2))",
        "ReLU(inplace=True)",
        "Conv2d(4, 6, 3, 2, dilation=2, groups=2, bias=False)",
        "Conv2d(6, 6, 3, padding='same', groups=6)",
        "Conv2d(6, 2, 1)",
    ),
    "padding": chain(
        "Conv2d(1, 2, 3, 2)", "ZeroPad2d(1)", "Conv2d(2, 2, 3, 1, 1, padding_mode='reflect')"
    ),
    "one dimension": chain(
        "Flatten(1, 2)",
        "Conv1d(28, 4, 3)",
        "Conv1d(4, 4, 3, 2, 1)",
        "MaxPool1d(2)",
        "AdaptiveAvgPool1d(2)",
    ),
    "max pooling": chain(
        "Conv2d(1, 3, 2)",
        "MaxPool2d(2)",
        "ReLU()",
        "MaxPool2d(3, 2, 1)",
        "MaxPool2d(2, ceil_mode=True)",
    ),
    "average pooling": chain(
        "Conv2d(1, 3, (2, 5))", "AvgPool2d(2)", "AvgPool2d(3, 1, 1)", "AdaptiveAvgPool2d((5, 3))"
    ),
    "global pooling": convolved("x = F.adaptive_avg_pool2d(x, 1) + F.adaptive_max_pool2d(x, 1)"),
    "resizing": convolved(
        "x = F.interpolate(x, (20, 9), mode='bilinear'); x = F.interpolate(x, 30)"
    ),
    "batch norm": chain(
        "Conv2d(1, 3, 5, 3)", "BatchNorm2d(3)", "Flatten()", "LazyLinear(8)", "BatchNorm1d(8)"
    ),
    "other norms": chain(
        "Conv2d(1, 4, 5, 3)",
        "GroupNorm(2, 4)",
        "Tanh()",
        "InstanceNorm2d(4)",
        "LayerNorm([8, 8])",
        "RMSNorm(8)",
    ),
    "dropout": chain(
        "Conv2d(1, 3, 5, 3)", "Dropout2d(0.2)", "Dropout(0.3)", "Flatten()", "Dropout(inplace=True)"
    ),
    "view": convolved("x = F.max_pool2d(x, 2); x = x.view(x.size(0), -1)"),
    "residual": module(
        "self.f, self.g = nn.Conv2d(1, 2, 4, 4), nn.Conv2d(2, 2, 3, padding=1)",
        "x = self.f(x); y = self.g(x); y += x; x = torch.cat([F.relu(y), x], 1)",
    ),
    "transformer": module(
        "self.f = nn.TransformerEncoderLayer(28, 2, 16, batch_first=True); "
        "self.token, self.places = nn.Parameter(torch.randn(1, 1, 28)), nn.Embedding(5, 28)",
        ROWS + "x = torch.cat([self.token.expand(len(x), -1, -1), x], 1); "
        "x = self.f(x + self.places(torch.arange(5)))[:, 0]",
    ),
    "attention": module(
        "self.f = nn.MultiheadAttention(28, 4, batch_first=True)", ROWS + "x = self.f(x, x, x)[0]"
    ),
    "attention by hand": module(
        "self.f = nn.Linear(28, 12); self.register_buffer('mask', torch.ones(4, 4).tril() == 0)",
        ROWS + "q, k, v = self.f(x).chunk(3, -1); a = torch.einsum('bid,bjd->bij', q, k); "
        "x = a.masked_fill(self.mask, -torch.inf).softmax(-1) @ v; "
        "x = F.scaled_dot_product_attention(x, k, v, is_causal=True)",
    ),
    "rnn": recurrent("RNN(28, 6, batch_first=True)"),
    "gru": recurrent("GRU(28, 6, batch_first=True, bidirectional=True)"),
    "lstm": recurrent("LSTM(28, 6, 2, batch_first=True, dropout=0.1)"),
    "frozen, tied and unused": module(
        "self.f = nn.Sequential(*(nn.Linear(28, 28) for _ in range(3))); "
        "self.f[0].requires_grad_(False); self.f[2].weight = self.f[1].weight; "
        "self.spare = nn.Linear(2, 2)"
    ),
    "own buffer": module(
        "self.register_buffer('mean', torch.zeros(()))",
        "self.mean = 0.5 * self.mean + x.mean() if self.training else self.mean; x = x - self.mean",
    ),
}
