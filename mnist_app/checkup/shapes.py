"""Explain why a batch did not give a score for each class, and give the number to write."""

import math
import re

from torch import Tensor, nn

from mnist_app.checkup.failures import explain_error
from mnist_app.checkup.findings import Explanation, Mistake
from mnist_app.checkup.trial import PlacedCall, Subject, Trial
from mnist_app.runs.classifier import SIDE
from mnist_app.source.script import watch_advice

RESHAPES = ("view", "reshape", "flatten", "squeeze")


def mistake(subject: Subject, trial: Trial) -> Mistake:
    """For a trial that did not work."""
    if explanation := _wrong_shape(subject, trial):
        return Mistake("wrong-shape", *explanation, trial.wiring)
    if trial.error:
        return Mistake("exception", *explain_error(subject.lines, trial.error), trial.wiring)
    return Mistake("wrong-output", *_bad_output(subject, trial), trial.wiring)


def _wrong_shape(subject: Subject, trial: Trial) -> Explanation | None:
    found = _bad_reshape(trial) or (trial.failed and _bad_layer(subject, trial.failed, trial.size))
    if found:
        return found
    if re.search(r"forward\(\) (takes|missing)", str(trial.error)) and not trial.calls:
        return subject.forward_line, "Write `def forward(self, x):`, with just these arguments."
    if trial.error and trial.misfit:
        return subject.lines.of_error(trial.error), (
            "This line takes none of the batches that the app can give: (N, 1, 28, 28), (N, 784) "
            f"or (N, 28, 28). Reshape `x` before it. {watch_advice(subject.lines.script)}"
        )
    return None


def explain_batch_size(subject: Subject, trial: Trial, size: int) -> Explanation:
    """`trial` failed, but a batch of `size` works."""
    calls = [*trial.calls, *filter(None, [trial.failed])]
    place = next(
        (c.place for c in calls if size in c.numbers), mistake(subject, trial).finding.place
    )
    return place, (
        f"This only works for a batch of exactly {size} images, but batch sizes vary: a drawing "
        f"is a batch of one. Write `x.size(0)` in place of the hard-coded batch size."
    )


def shape(tensor: Tensor, batch: int) -> str:
    sizes = [str(size) for size in tensor.shape]
    if str(batch) in sizes[:2]:  # a recurrent layer may have the batch second
        sizes[sizes.index(str(batch))] = "N"
    return f"({', '.join(sizes)}{',' if len(sizes) == 1 else ''})"


def _bad_output(subject: Subject, trial: Trial) -> Explanation:
    place = trial.calls[-1].place if trial.calls else subject.forward_line
    if trial.returned is None:
        return place, "`forward` returns nothing. End it with `return x`."
    if not trial.outputs:
        kind = type(trial.returned).__name__
        return place, f"`forward` returns a {kind}. Return the tensor of scores."

    output, classes, made = trial.logits, trial.classes, subject.lines.made
    problem = (
        f"The output is {shape(output, trial.size)}, but it must be (N, {classes}): "
        f"a score for each of the {classes} classes."
    )
    features = math.prod(output.shape[1:])
    layers = [call for call in trial.calls if call.weights]
    if trial.calls and trial.calls[-1].name == "argmax":
        return place, f"{problem} Remove `argmax`; the app picks the highest score itself."
    is_dense = {call.name for call in layers} == {"linear"}
    if output.dim() > 2 and is_dense and (weight := layers[0].weights[0]).shape[-1] == SIDE:
        fix = f"Start with `x.flatten(1)`, and make this layer `nn.Linear(784, {len(weight)})`."
        return made.get(weight, place), f"{problem} {fix}"
    if output.dim() > 2 and features == classes:
        return place, f"{problem} End with `x.flatten(1)`."
    for axis in range(3) if output.dim() == 3 else ():
        if output.sum(dim=axis).shape == (trial.size, classes):
            return place, (
                f"{problem} The extra axis, of size {output.size(axis)}, may be time steps or "
                f"rows, with scores for each. Keep only the last, or end with `.mean(dim={axis})`. "
                + watch_advice(subject.lines.script)
            )
    if output.dim() > 2:
        fix = f"Flatten it and add an output layer, `nn.Linear({features}, {classes})`."
        return place, f"{problem} {fix}"

    used = {id(weight) for call in layers for weight in call.weights}
    for name, layer in subject.module.named_modules():
        fits = isinstance(layer, nn.Linear) and layer.in_features == features
        if fits and layer.out_features == classes and id(layer.weight) not in used:
            fix = f"`{name}` would give that, but it is never called. Add `x = self.{name}(x)`."
            return place, f"{problem} {fix}"

    # The last weight that has the output's size is the one that decided it.
    weights = [(call, w) for call in layers for w in call.weights if w.dim() > 1]
    for call, weight in reversed(weights):
        if features != classes and features in weight.shape:
            fix = f"Give this layer {classes} outputs, not {features}."
            if call.name == "linear":
                fix = f"Make the last layer `nn.Linear({weight.shape[1]}, {classes})`."
            return made.get(weight, place), f"{problem} {fix}"
    return place, f"{problem} Keep the batch dimension, and end with {classes} outputs."


def _bad_reshape(trial: Trial) -> Explanation | None:
    """A flatten that failed, or after which no tensor had one row for each image again."""
    calls = trial.calls
    last_good = max(
        (i for i, c in enumerate(calls) if c.output.shape[:1] == (trial.size,)), default=-1
    )
    call = next(iter(calls[last_good + 1 :]), trial.failed)
    if call is None or call.name not in RESHAPES or call.tensors[0].shape[:1] != (trial.size,):
        return None
    arrived = call.tensors[0]
    if len(call.numbers) > 2:
        return None
    features = math.prod(arrived.shape[1:])
    return call.place, (
        f"{shape(arrived, trial.size)} arrives here, which is {features} numbers for each image, "
        f"and this `{call.name}` does not keep one row for each. Write `x.flatten(1)`, "
        f"and give the next linear layer {features} inputs."
    )


def _bad_layer(subject: Subject, call: PlacedCall, batch: int) -> Explanation | None:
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
    weight, made = call.weights[0], subject.place_of(call)
    where = "" if made == call.place or not call.place.line else f" on line {call.place.line}"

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
        grey = " The images are grey, so they have 1 channel." if x.shape[1] == 1 else ""
        is_ready_made = grey and "torchvision" in subject.lines.source.text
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
