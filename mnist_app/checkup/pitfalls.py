"""Mistakes that raise no error, found by watching what a working module does."""

import re
from collections.abc import Iterator

from torch import Tensor

from mnist_app.checkup.shapes import RESHAPES
from mnist_app.checkup.trial import PlacedCall, Subject, Trial
from mnist_app.findings import Finding
from mnist_app.training.outputs import are_probabilities

SQUASHERS = {"relu": "ReLU", "relu_": "ReLU", "sigmoid": "a sigmoid"}
ACTIVATIONS = ("relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh")
RANDOM = re.compile("^rand|^normal|bernoulli")
RECURRENT = re.compile("lstm|gru|rnn|attention")
STILL_LINEAR = (*RESHAPES, "contiguous", "dropout", "batch_norm")

MADE_IN_FORWARD = (
    "This layer is made inside `forward`, so it gets new random weights on every call and never "
    "learns. Make it once in `__init__`, as `self.layer = ...`."
)
PLAIN_LIST = (
    "This layer is kept in a plain list or dict, where PyTorch cannot see it, so it is neither "
    "trained nor saved. Use `nn.ModuleList` or `nn.ModuleDict`."
)
UNREGISTERED = ("made-in-forward", "plain-list")
DISCARDED = "This `{0}` returns a new tensor, and it is thrown away. Keep it: `x = F.{0}(x)`."
NO_GRADIENT = (
    "`{}` gets no gradient, so it never learns. Use it in `forward` and keep its result "
    "(without `detach`), or remove it."
)
SOFTMAX = (
    "The output goes through softmax, but the loss applies softmax again, which makes learning "
    "slow. Remove it and return the raw scores."
)
SQUASHED = (
    "The output goes through {}, so a score can never be negative and some classes may never be "
    "learnt. Return the last layer's raw scores."
)
NO_ACTIVATION = (
    "Two linear layers follow each other with no activation between them, so together they can "
    "do no more than one. Put `F.relu` or `nn.ReLU()` between."
)
STUCK_DROPOUT = (
    "This dropout stays on in evaluation, so the same drawing gets different answers. Write "
    "`F.dropout(x, training=self.training)`, or make an `nn.Dropout` in `__init__`."
)
BATCH_STATISTICS = (
    "This batch norm uses the batch's own mean and variance even in evaluation, so a drawing, "
    "which comes alone, is misread. Remove `track_running_stats=False` or `training=True`."
)
MIXED_IMAGES = "An image's scores depend on the other images in its batch. "
KEEP_APART = "Keep `dim=0` for the batch: do not average, sort or reshape across it."
BY_CHANCE = (
    "Even in evaluation mode, the same image gets other scores each time, so a saved model could "
    "not answer as this one did. Use chance only `if self.training:`."
)
WRONG_DIMENSION = "This `log_softmax` runs across the batch, not the classes. Write `dim=1`."


def unregistered_layers(subject: Subject, trial: Trial) -> Iterator[Finding]:
    for place in trial.new_weights:
        yield Finding.at(place, "made-in-forward", MADE_IN_FORWARD)
    registered = set(subject.module.parameters())
    for call in trial.calls:
        for weight in call.weights:
            place = subject.lines.made.get(weight, call.place)
            if weight not in registered and place not in trial.new_weights:
                yield Finding.at(place, "plain-list", PLAIN_LIST)


def never_learnt(subject: Subject, idle: dict[str, Tensor]) -> Iterator[Finding]:
    for name, weight in idle.items():
        place = subject.lines.made.get(weight, subject.lines.source.home)
        yield Finding.at(place, "unused-layer", NO_GRADIENT.format(name.rpartition(".")[0] or name))


def discarded_activations(trial: Trial) -> Iterator[Finding]:
    """Those whose input goes on in their place. A loop may keep only its last result."""
    used = trial.used | set(trial.outputs.values())
    activations = [call for call in trial.calls if call.name in ACTIVATIONS]
    kept = {call.place for call in activations if call.output in used}
    for index, call in enumerate(trial.calls):
        if call.name in ACTIVATIONS and call.place not in kept:
            later = {tensor for other in trial.calls[index + 1 :] for tensor in other.tensors}
            if call.tensors[0] in later:
                yield Finding.at(call.place, "discarded-activation", DISCARDED.format(call.name))


def squashed_output(trial: Trial) -> Iterator[Finding]:
    logits, tail = trial.logits, _since_last_layer(trial)
    if tail and tail[-1].name == "log_softmax":  # harmless itself, so look at what went into it
        logits = tail[-1].tensors[0]
    if not tail or logits.min() < 0:
        return
    softmax = next((call for call in tail if call.name == "softmax"), None)
    if softmax or are_probabilities(logits):
        yield Finding.at((softmax or tail[-1]).place, "softmax-output", SOFTMAX)
    for call in tail:
        if call.name in SQUASHERS and not softmax:
            yield Finding.at(call.place, "squashed-output", SQUASHED.format(SQUASHERS[call.name]))


def stacked_linears(trial: Trial) -> Iterator[Finding]:
    def only_user(tensor: Tensor, start: int) -> Iterator[PlacedCall]:
        """The calls that `tensor` goes straight through, until its path forks or ends."""
        for index, call in enumerate(trial.calls[start:], start):
            if any(tensor is other for other in call.tensors):
                later = (other for c in trial.calls[index + 1 :] for other in c.tensors)
                if call.output is not tensor and any(tensor is other for other in later):
                    return
                yield call
                tensor = call.output

    for index, first in enumerate(trial.calls):
        if first.name == "linear":
            path = only_user(first.output, index + 1)
            following = next((call for call in path if call.name not in STILL_LINEAR), None)
            if following and following.name == "linear":
                yield Finding.at(following.place, "no-activation", NO_ACTIVATION)


def evaluation_slips(subject: Subject, batch: Trial) -> Iterator[Finding]:
    """The trial ran in evaluation mode."""
    dropouts = [call for call in batch.calls if "dropout" in call.name]
    live = [c for c in dropouts if c.kwargs.get("training") and c.kwargs.get("p")]
    for call in live:
        yield Finding.at(call.place, "stuck-dropout", STUCK_DROPOUT)
    for call in batch.calls:
        if call.name == "batch_norm" and call.kwargs.get("training"):
            yield Finding.at(subject.place_of(call), "batch-statistics", BATCH_STATISTICS)
    for call in _since_last_layer(batch):
        if call.name == "log_softmax" and are_probabilities(batch.logits.exp().T):
            yield Finding.at(call.place, "softmax-over-batch", WRONG_DIMENSION)


def mixed_images(subject: Subject, batch: Trial, alone: Trial) -> Iterator[Finding]:
    """Both trials ran in evaluation mode; `alone` had only the batch's third image."""
    if not alone.worked or not _differ(batch.logits[2], alone.outputs[batch.key][0]):
        return
    assert batch.inputs is not None
    again = subject.run(batch.inputs, batch.wiring)
    if again.worked and _differ(batch.logits, again.logits):
        place = next((call.place for call in batch.calls if RANDOM.search(call.name)), None)
        yield Finding.at(place or subject.forward_line, "by-chance", BY_CHANCE)
        return
    place = next((call.place for call in batch.calls if RECURRENT.search(call.name)), None)
    fix = "Give this layer `batch_first=True`." if place else KEEP_APART
    yield Finding.at(place or subject.forward_line, "mixed-images", MIXED_IMAGES + fix)


def _differ(one: Tensor, other: Tensor) -> bool:
    is_exact = one.is_cpu and one.element_size() >= 4  # a GPU rounds by the batch size
    return bool((one - other).abs().max() > (1e-3 if is_exact else 0.05) * one.abs().max())


def _since_last_layer(trial: Trial) -> list[PlacedCall]:
    """The calls that the scores went through after the last one with weights."""
    tail, tensor = [], trial.logits
    for call in reversed(trial.calls):
        if call.output is tensor:
            if call.weights or not call.tensors:
                break
            tail.append(call)
            tensor = call.tensors[0]
    return tail[::-1]
