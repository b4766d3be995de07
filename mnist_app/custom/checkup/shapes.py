"""Explain why a batch did not come out of a module as (N, 10), and give the number to write."""

import math

from torch import Tensor

from mnist_app.custom.checkup.failures import Explanation, explain_error
from mnist_app.custom.checkup.watch import Call, Trial, Watcher

RESHAPES = ("view", "reshape", "flatten", "squeeze")


def explain_trial(watcher: Watcher, trial: Trial) -> Explanation:
    """Why a batch did not come out as (N, 10)."""
    found = _bad_reshape(trial) or (trial.failed and _bad_layer(watcher, trial.failed, trial.size))
    if found:
        return found
    if trial.error:
        return explain_error(watcher, trial.error)

    place = trial.calls[-1].place if trial.calls else watcher.line_of("def forward")
    if trial.output is None:
        return place, "`forward` returns nothing. End it with `return x`."
    if not isinstance(trial.output, Tensor):
        kind = type(trial.output).__name__
        return place, f"`forward` returns a {kind}. Return only the (N, 10) tensor of scores."
    arrived = shape(trial.output, trial.size)
    problem = (
        f"The output is {arrived}, but it must be (N, {trial.classes}): a score for each class."
    )
    features = math.prod(trial.output.shape[1:])
    layers = [call for call in trial.calls if call.weights]
    if trial.calls and trial.calls[-1].name == "argmax":
        return place, f"{problem} Remove `argmax`; the app picks the highest score itself."
    if trial.output.dim() > 2 and layers and all(call.name == "linear" for call in layers):
        weight = layers[0].weights[0]
        fix = f"Start with `x.flatten(1)`, and make this layer `nn.Linear(784, {len(weight)})`."
        return watcher.made_at(weight, place), f"{problem} {fix}"
    if trial.output.dim() > 2 and features == trial.classes:
        return place, f"{problem} End with `x.flatten(1)`."
    if trial.output.dim() > 2:
        return (
            place,
            f"{problem} Flatten it and add an output layer, `nn.Linear({features}, {trial.classes})`.",
        )
    if layers and layers[-1].name == "linear" and len(layers[-1].weights[0]) != trial.classes:
        weight = layers[-1].weights[0]
        fix = f"Make the last layer `nn.Linear({weight.shape[1]}, {trial.classes})`."
        return watcher.made_at(weight, place), f"{problem} {fix}"
    return (
        place,
        f"{problem} Keep the batch dimension, and end with a layer of {trial.classes} outputs.",
    )


def explain_batch_size(watcher: Watcher, trial: Trial, size: int) -> Explanation:
    """`trial` failed, but a batch of `size` works."""
    calls = [*trial.calls, *filter(None, [trial.failed])]
    place = next((c.place for c in calls if size in c.numbers), explain_trial(watcher, trial)[0])
    return place, (
        f"This only works for a batch of exactly {size} images, but batch sizes vary: a drawing "
        f"is a batch of one. Write `x.size(0)` in place of the hard-coded batch size."
    )


def shape(tensor: Tensor, batch: int) -> str:
    sizes = ["N" if index == 0 and n == batch else str(n) for index, n in enumerate(tensor.shape)]
    return f"({', '.join(sizes)}{',' if len(sizes) == 1 else ''})"


def _bad_reshape(trial: Trial) -> Explanation | None:
    """A flatten that failed, or after which no tensor had one row for each image again."""
    calls = [call for call in trial.calls if isinstance(call.output, Tensor)]
    last_good = max(
        (i for i, c in enumerate(calls) if c.output.shape[:1] == (trial.size,)), default=-1
    )
    call = next(iter(calls[last_good + 1 :]), trial.failed)
    if call is None or call.name not in RESHAPES or call.tensors[0].shape[:1] != (trial.size,):
        return None
    arrived = call.tensors[0]
    if call.name == "squeeze":
        return (
            call.place,
            "`squeeze` drops the batch dimension of a batch of one. Use `x.flatten(1)`.",
        )
    if len(call.numbers) > 2:
        return None
    features = math.prod(arrived.shape[1:])
    return call.place, (
        f"{shape(arrived, trial.size)} arrives here, which is {features} numbers for each image, "
        f"and this `{call.name}` does not keep one row for each. Write `x.flatten(1)`, "
        f"and give the next linear layer {features} inputs."
    )


def _bad_layer(watcher: Watcher, call: Call, batch: int) -> Explanation | None:
    if not call.tensors:
        return None
    x, arrived = call.tensors[0], shape(call.tensors[0], batch)
    is_tiny = x.dim() == 4 and min(x.shape[2:]) < 3
    channels_fit = is_tiny and (not call.weights or call.weights[0].shape[1] == x.shape[1])
    if channels_fit and call.name.endswith(("conv2d", "pool2d")):
        fix = "Remove a pooling step, or add padding to the convolutions."
        return call.place, f"The image has shrunk to {arrived}, too small for this layer. {fix}"
    if not call.weights:
        return None
    weight = call.weights[0]
    made = watcher.made_at(weight, call.place)
    where = "" if made == call.place else f" on line {call.place.line}"

    if call.name == "linear" and x.dim() > 2 and x.shape[-1] != weight.shape[1]:
        features = math.prod(x.shape[1:])
        also = "" if features == weight.shape[1] else f", and give the layer {features} inputs"
        return call.place, (
            f"A linear layer needs a flat row for each image, but {arrived} arrives. "
            f"Flatten first with `x = x.flatten(1)` or `nn.Flatten()`{also}."
        )
    if call.name == "linear" and x.shape[-1] != weight.shape[1]:
        return made, (
            f"This layer expects {weight.shape[1]} inputs, but the shape that arrives{where} is "
            f"{arrived}. Write `nn.Linear({x.shape[-1]}, {weight.shape[0]})`."
        )
    if call.name == "conv2d" and x.dim() == 4 and x.shape[1] != weight.shape[1]:
        grey = " MNIST is grey, so its images have 1 channel." if x.shape[1] == 1 else ""
        is_ready_made = grey and "torchvision" in str(watcher.blueprint.files)
        where_to = " over the ready-made network's first layer" if is_ready_made else ""
        return made, (
            f"This convolution expects {weight.shape[1]} input channels, but {arrived} "
            f"arrives{where}.{grey} "
            f"Write `nn.Conv2d({x.shape[1]}, {weight.shape[0]}, ...)`{where_to}."
        )
    if call.name == "batch_norm" and x.dim() > 1 and x.shape[1] != len(weight):
        return made, (
            f"This batch norm expects {len(weight)} features, but {arrived} arrives{where}. "
            f"Write {x.shape[1]}."
        )
    return None
