"""Correct and mistaken modules for the check-up.

A comment such as `# error: 784` marks the line that a finding must name, and text that its
message must hold. A class without one must get no finding.
"""

# fmt: off
# ruff: noqa: F821
import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from torch import nn


class Flat(nn.Module):
    def __init__(self, hidden=32):
        super().__init__()
        self.fc1 = nn.Linear(784, hidden)
        self.fc2 = nn.Linear(hidden, 10)

    def forward(self, x):
        return self.fc2(F.relu(self.fc1(x)))


class Tutorial(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 4, 5)
        self.fc = nn.Linear(576, 10)

    def forward(self, x):
        x = F.relu(F.max_pool2d(self.conv(x), 2)).view(-1, 576)
        x = F.dropout(x, training=self.training)
        return F.log_softmax(self.fc(x), dim=1)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(28, 16, batch_first=True)
        self.fc = nn.Linear(16, 10)

    def forward(self, x):
        return self.fc(self.lstm(x)[0][:, -1])


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(28, 16)
        self.q, self.k = nn.Linear(16, 16), nn.Linear(16, 16)
        self.encoder = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.fc = nn.Linear(16, 10)

    def forward(self, x):
        x = self.embed(x.reshape(-1, 28, 28))
        x = (self.q(x) @ self.k(x).transpose(1, 2)).softmax(dim=-1) @ x
        return self.fc(self.encoder(x).mean(dim=1))


class InPlaceLazyFrozen(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(784, 16), nn.ReLU(inplace=True), nn.LazyLinear(10))
        self[1].requires_grad_(False)


class Resnet(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = torchvision.models.resnet18(num_classes=10)
        self.net.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)

    def forward(self, x):
        return self.net(x)


class NoSuper(Flat):
    def __init__(self):
        self.fc1 = nn.Linear(784, 10)  # error: super().__init__()


class MisspeltInit(nn.Module):
    def __int__(self):  # error: `__init__`
        super().__init__()
        self.fc = nn.Linear(784, 10)

    def forward(self, x):
        return self.fc(x)


class MisspeltForward(nn.Module):
    def foward(self, x):  # error: `forward`
        return x


class WrongWidth(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 4, 3)
        self.fc = nn.Linear(4 * 28 * 28, 10)  # error: (N, 2704). Write `nn.Linear(2704, 10)`

    def forward(self, x):
        return self.fc(F.relu(self.conv(x)).flatten(1))


class WrongInputs(Flat):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(1024, 32)  # error: nn.Linear(784, 32)


class WrongView(Tutorial):
    def forward(self, x):
        x = self.conv(x).view(-1, 576)  # error: 2304 inputs
        return self.fc(x)


class NoFlatten(Tutorial):
    def forward(self, x):
        x = F.max_pool2d(self.conv(x), 2)
        return self.fc(x)  # error: Flatten first


class FlattensTheBatch(Flat):
    def forward(self, x):
        x = torch.flatten(x)  # error: x.flatten(1)
        return super().forward(x)


class Colour(Tutorial):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 5)  # error: nn.Conv2d(1, 4, ...)


class NoOutputLayer(Tutorial):
    def forward(self, x):
        return F.relu(self.conv(x))  # error: nn.Linear(2304, 10)


class NineClasses(Flat):
    def __init__(self):
        super().__init__()
        self.fc2 = nn.Linear(32, 9)  # error: nn.Linear(32, 10)


class FixedBatch(Flat):
    def forward(self, x):
        x = x.view(64, -1)  # error: exactly 64
        return super().forward(x)


class Squeezed(Flat):
    def forward(self, x):
        return super().forward(x).squeeze()


class NoReturn(Flat):
    def forward(self, x):
        self.fc2(F.relu(self.fc1(x)))  # error: returns nothing


class NoParameters(nn.Module):  # error: no parameters
    def forward(self, x):
        return x.flatten(1)[:, :10]


class MissingImport(Flat):
    def forward(self, x):
        import a_package_that_is_absent  # error: a_package_that_is_absent
        return a_package_that_is_absent.run(x)


class Softmax(Flat):
    def forward(self, x):
        return F.softmax(super().forward(x), dim=1)  # warning: softmax


class ReluOutput(Flat):
    def forward(self, x):
        return F.relu(super().forward(x))  # warning: ReLU


class WrongDimension(Flat):
    def forward(self, x):
        return F.log_softmax(super().forward(x), dim=0)  # warning: dim=1


class PlainList(Flat):
    def __init__(self):
        super().__init__()
        self.more = [nn.Linear(784, 784) for _ in range(2)]  # warning: nn.ModuleList

    def forward(self, x):
        for layer in self.more:
            x = F.relu(layer(x))
        return super().forward(x)


class MadeInForward(Flat):
    def forward(self, x):
        x = F.relu(nn.Linear(784, 784)(x))  # warning: inside `forward`
        return super().forward(x)


class Unused(Flat):
    def __init__(self):
        super().__init__()
        self.spare = nn.Linear(10, 10)  # warning: `spare` gets no gradient


class StuckDropout(Flat):
    def forward(self, x):
        return super().forward(F.dropout(x, 0.3))  # warning: training=self.training


class NoActivation(Flat):
    def forward(self, x):
        x = F.dropout(self.fc1(x), training=self.training)
        return self.fc2(x)  # warning: no activation


class AcrossTheBatch(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(28, 16)
        self.fc = nn.Linear(16, 10)

    def forward(self, x):
        out, _ = self.lstm(x)  # warning: batch_first=True
        return self.fc(out[:, -1])


class RowByRow(Flat):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(28, 32)  # error: nn.Linear(784, 32)


class Guesses(Flat):
    def forward(self, x):
        return super().forward(x).argmax(1)  # error: Remove `argmax`


class NoSelf(Flat):
    def forward(x):  # error: def forward(self, x)
        return x


class HalfANeuron(Flat):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(784, 64 / 2)  # error: divide with `//`


class UnmadeLayer(Flat):
    def __init__(self):
        super().__init__()
        self.fc2 = nn.Sequential(nn.ReLU, nn.Linear(32, 10))  # error: `nn.ReLU()`


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 6, 5), nn.Conv2d(6, 16, 5)
        self.fc = nn.Linear(16 * 5 * 5, 10)

    def forward(self, x):  # note: padded to 32×32
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        return self.fc(x.view(-1, self.fc.in_features))


class LeNetOfNoUsualSize(LeNet):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(16 * 6 * 6, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        return self.fc(x.view(-1, 16 * 6 * 6))  # error: 256 inputs


class ScoresFirst(Flat):
    def forward(self, x):  # note: The first, `output[0]`
        logits = super().forward(x)
        return logits, F.softmax(logits, dim=1)


class ProbabilitiesFirst(Flat):
    def forward(self, x):  # note: The second
        logits = super().forward(x)
        return F.softmax(logits, dim=1), logits


class TenFeaturesFirst(Flat):
    def __init__(self):
        super().__init__(hidden=10)

    def forward(self, x):  # note: The second
        features = F.relu(self.fc1(x))
        return features, self.fc2(features)


class TwoHeads(Flat):
    def __init__(self):
        super().__init__()
        self.decoder = nn.Linear(32, 784)

    def forward(self, x):  # note: `output['logits']`
        features = F.relu(self.fc1(x))
        return {"logits": self.fc2(features), "image": self.decoder(features).sigmoid()}


class SqueezedMidway(Flat):
    def forward(self, x):
        return F.log_softmax(super().forward(x).squeeze(), dim=1)


class ListOfLayers(Flat):
    def __init__(self):
        super().__init__()
        self.fc2 = nn.Sequential([nn.ReLU(), nn.Linear(32, 10)])  # error: nn.Sequential(*layers)


class RenamedClass(nn.Sequential):
    def __init__(self):
        super(OldName, self).__init__()  # error: `super().__init__()`


class CopiedClass(nn.Sequential):
    def __init__(self):
        super(Flat, self).__init__()  # error: another class's name


class DiscardedRelu(Flat):
    def forward(self, x):
        x = self.fc1(x)
        F.relu(x)  # warning: `x = F.relu(x)`
        return self.fc2(x)


class KeptRelus(Flat):
    def forward(self, x):
        x = self.fc1(x)
        F.relu(x, inplace=True)
        self.kept_for_a_plot = x
        return self.fc2(torch.tanh(x.T).T)


class EmptyLayer(Flat):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(784, 16 // 32)  # error: size of 0
        self.fc2 = nn.Linear(16 // 32, 10)


class SoftmaxLayer(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Linear(784, 10),
            nn.Softmax(dim=1),  # warning: softmax
        )


class RandomTensor(Flat):
    def __init__(self):
        super().__init__()
        self.w = torch.randn(784, 784) / 28  # warning: `nn.Parameter`

    def forward(self, x):
        return super().forward(x @ self.w)


class Permutation(Flat):
    def __init__(self):
        super().__init__()
        self.order = torch.randperm(784)  # warning: register_buffer("order"

    def forward(self, x):
        return super().forward(x.flatten(1)[:, self.order])


class NumpyMask(Flat):
    def __init__(self):
        super().__init__()
        self.mask = np.random.default_rng().random(784) < 0.5  # warning: `mask` is random

    def forward(self, x):
        return super().forward(x.flatten(1) * torch.from_numpy(self.mask))


class RunningMean(Flat):
    def __init__(self):
        super().__init__()
        self.mean = 0.0  # warning: changes in training

    def forward(self, x):
        if self.training:
            self.mean = 0.9 * self.mean + 0.1 * x.max().item()
        return super().forward(x - self.mean)


class SavedOrSteadyState(Flat):
    def __init__(self):
        super().__init__()
        self.register_buffer("order", torch.randperm(784))
        self.ramp, self.calls, self.example = torch.linspace(0, 1, 784), 0, torch.rand(1, 784)

    def forward(self, x):
        self.calls += 1
        return super().forward(x.flatten(1)[:, self.order] * self.ramp)


class LastStepCounts(Flat):
    def forward(self, x):
        for step in range(1, 3):
            hidden = torch.tanh(self.fc1(x.flatten(1) * step))
        return self.fc2(hidden)


class Tally(nn.Module):  # error: no parameters
    """Like a torchmetrics metric, its hash needs its state, and changes with it."""

    def __init__(self):
        super().__init__()
        self.seen = 0

    def __hash__(self):
        return hash((id(self), self.seen))

    def forward(self, x):
        self.seen += 1
        return x.flatten(1)[:, :10]


class WithAMetric(Flat):
    def __init__(self):
        super().__init__()
        self.tally = Tally()

    def forward(self, x):
        return self.tally(super().forward(x))


class NoRunningStatistics(Flat):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(784, track_running_stats=False)  # warning: track_running_stats

    def forward(self, x):
        return super().forward(self.norm(x))


class CentredOnTheBatch(Flat):
    def forward(self, x):  # warning: do not average
        return super().forward(x - x.mean(dim=0))


class StepsFirst(Recurrent):
    def __init__(self):
        super().__init__()
        self.lstm = nn.GRU(28, 16)  # error: `batch_first=True`

    def forward(self, x):
        return self.fc(self.lstm(x, x.new_zeros(1, len(x), 16))[0][:, -1])


class StepsFirstByItsLastState(Recurrent):
    def __init__(self):
        super().__init__()
        self.lstm = nn.GRU(28, 16)  # error: `batch_first=True`

    def forward(self, x):
        return self.fc(self.lstm(x)[1][-1])


class StepsFirstOnPurpose(Recurrent):
    def __init__(self):
        super().__init__()
        self.lstm = nn.GRU(28, 16)
        self.fc = nn.Linear(20, 10)  # error: nn.Linear(16, 10)

    def forward(self, x):
        return self.fc(self.lstm(x.permute(1, 0, 2))[0][-1])


class WrongStart(Recurrent):
    def forward(self, x):
        start = x.new_zeros(2, len(x), 16)
        return self.fc(self.lstm(x, (start, start))[0][:, -1])  # error: Expected hidden


class ForVideo(Flat):
    def forward(self, x):
        n, frames, _, _, _ = x.shape  # error: none of the batches that the app can give
        return super().forward(x.view(n * frames, -1))


class KeepsItsGraph(Flat):
    def __init__(self):
        super().__init__()
        self.trace = [0]

    def forward(self, x):
        logits = super().forward(x)
        self.trace = [logits + self.trace[0]]  # error: `self.trace` keeps a tensor
        return self.trace[0]


class KeepsItsBatch(Flat):
    def forward(self, x):
        logits = super().forward(x) + getattr(self, "before", 0)  # error: mnist-app watch
        self.before = logits.detach()
        return logits


class ScoresEachRow(Recurrent):
    def forward(self, x):
        return self.fc(self.lstm(x)[0])  # error: of size 28, may be time steps


class ScoresEachStep(Flat):
    def forward(self, x):
        logits = super().forward(x.flatten(1))
        return torch.stack([logits, logits / 2, logits / 3])  # error: `.mean(dim=0)`. If the file


class InDouble(Flat):
    def __init__(self):
        super().__init__()
        self.double()


class LastLayerNeverCalled(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(784, 24), nn.Linear(24, 10)

    def forward(self, x):
        return F.log_softmax(self.fc1(x.flatten(1)).relu(), dim=1)  # error: `x = self.fc2(x)`


class DropoutOfNothing(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(784, 10)

    def forward(self, x):
        return self.fc(F.dropout(x, 0.0))
