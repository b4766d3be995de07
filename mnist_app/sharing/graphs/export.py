"""The files and the manifest from which a browser trains one module."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import onnx
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from mnist_app.errors import UserError
from mnist_app.ink import pen
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing import onnx_model
from mnist_app.sharing.graphs import check, step
from mnist_app.sharing.graphs.graph import Graph
from mnist_app.sharing.graphs.tracing import Tracer
from mnist_app.training import freezing

HINT = "Does `forward` keep a count or a tensor between calls, outside `register_buffer`?"


@dataclass(frozen=True)
class Trainable:
    files: dict[str, bytes]
    manifest: dict[str, Any]  # described in web/static/stepper.js


class Pen(nn.Module):
    def forward(self, segments: Tensor) -> Tensor:
        """Each of the (S, 5) rows is a segment's x0, y0, x1 and y1, and the pen's width."""
        return pen.draw(segments[:, :4].reshape(1, -1, 2, 2), segments[:1, 4:])  # (1, 1, 28, 28)


def trainable(blueprint: Blueprint, wiring: Wiring, recipe: Recipe, classes: int) -> Trainable:
    """Raises UserError if the module cannot be traced, or its graphs stray from PyTorch."""
    try:
        with warnings.catch_warnings(action="ignore"):  # each build would repeat them
            return _export(blueprint, wiring, recipe, classes)
    except Exception as error:  # the learner's code, PyTorch and onnxruntime can raise anything
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"A browser cannot train this module: {reason}") from error


def _export(blueprint: Blueprint, wiring: Wiring, recipe: Recipe, classes: int) -> Trainable:
    def build(seed: int = recipe.seed) -> Classifier:
        torch.manual_seed(seed)
        model = Classifier(blueprint.build(), wiring).eval()
        with torch.no_grad():
            model(torch.zeros(2, 1, 28, 28))  # lazy layers make their weights now
        for tensor in model.module.state_dict(keep_vars=True).values():
            tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)
        freezing.freeze(model.module, recipe.freeze)
        return model

    def trace(function: Callable[..., Any], *arguments: Any) -> Any:
        tracer = Tracer(Graph())
        try:
            return function(tracer, build(), keys, *arguments)
        except Exception as error:
            if isinstance(error, UserError) or not tracer.operations:
                raise
            raise UserError(_culprit(tracer, blueprint)) from error

    # Fused attention and recurrent layers are single operations, which ONNX has no gradients for.
    torch.backends.mha.set_fastpath_enabled(False)
    with (
        torch.random.fork_rng([]),
        sdpa_kernel(SDPBackend.MATH),
        torch.backends.mkldnn.flags(False, allow_tf32=None),
    ):
        model = build()
        keys = _keys(model.module)
        first, other = (step.snapshot(each, keys) for each in (model, build(recipe.seed + 1)))
        steps = trace(step.trace_steps, recipe, classes)
        batch = torch.zeros(recipe.batch_size, 1, 28, 28, dtype=torch.uint8)
        evaluate = trace(step.trace_logits, "images", batch)
        read = trace(step.trace_logits, "image", torch.zeros(1, 1, 28, 28))

        for optimizer in check.SLACK:
            trial = {"optimizer": optimizer, "lr": 0.003, "weight_decay": 0.01}
            model, short = build(), recipe.changed(epochs=1, schedule="constant", **trial)
            if what := check.training_differs(steps[optimizer], model, keys, short, classes):
                raise UserError(f"{what} came out differently from PyTorch's. {HINT}")
        for graph, size in ((evaluate, recipe.batch_size), (read, 1)):
            if check.logits_differ(graph, model, keys, size):
                raise UserError(f"its answers differ from PyTorch's. {HINT}")

    graphs = {**steps, "evaluate": evaluate, "read": _with_pen(read)}
    files = {f"{name}.onnx": graph.SerializeToString() for name, graph in graphs.items()}
    state = [_entry(name, x, keys[name]) for name, x in first.items()]
    for moment in (each.name for each in steps["adam"].graph.input if each.name[0] in "mv"):
        state.append(_entry(moment, first[moment[1:]], []))
    manifest = {
        "batch_size": recipe.batch_size,
        "adam": {"beta1": step.BETA1, "beta2": step.BETA2, "epsilon": step.EPSILON},
        "state": state,
        "init": {
            "file": "init.safetensors",
            "seed": recipe.seed,
            "shuffle": [name for name in first if _drawn_alike(first[name], other[name])],
        },
        "step": {optimizer: f"{optimizer}.onnx" for optimizer in steps},
        "evaluate": "evaluate.onnx",
        "read": "read.onnx",
    }
    return Trainable(files | {"init.safetensors": safetensors.torch.save(first)}, manifest)


def _keys(module: nn.Module) -> step.Keys:
    """A name for each tensor of the `state_dict`, and its keys: tied weights have several."""
    keys: dict[int, list[str]] = {}
    for key, tensor in module.state_dict(keep_vars=True).items():
        keys.setdefault(id(tensor), []).append(key)
    return {f"w{number}": each for number, each in enumerate(keys.values())}


def _entry(name: str, tensor: Tensor, keys: list[str]) -> dict[str, Any]:
    key = keys[0] if len(keys) == 1 else keys or None
    dtype = str(tensor.dtype).removeprefix("torch.")
    return {"name": name, "shape": list(tensor.shape), "dtype": dtype, "key": key}


def _drawn_alike(one: Tensor, other: Tensor) -> bool:
    """Whether two seeds' tensors look like independent draws, all from one distribution.

    In another order, such numbers are as likely a start as those that another seed would give.
    """
    if one.numel() < 2 or not one.is_floating_point() or (one == other).sum() > one.numel() / 1000:
        return False
    related = torch.stack([one.flatten(), other.flatten()]).corrcoef()[0, 1].abs()
    rows = torch.atleast_2d(one).flatten(1)
    products = rows @ rows.T if len(rows) <= rows.shape[1] else rows.T @ rows
    orthogonal = len(products) > 1 and products.triu(1).abs().max() < 1e-4 * products.max()
    return bool(related < 5 / one.numel() ** 0.5 and not orthogonal)


def _culprit(tracer: Tracer, blueprint: Blueprint) -> str:
    operation = tracer.operations[0]
    what = f"it lacks the operation `{operation.strip('_')}`"
    if operation in ("_local_scalar_dense", "is_nonzero", "equal"):
        what = "Python looks at a tensor's numbers, as `if` and `item()` do"
    if place := tracer.lines.get(operation.partition("_backward")[0]):
        what += f", in {onnx_model.quote(blueprint, *place)}"
    return f"{what}."


def _with_pen(model: onnx.ModelProto) -> onnx.ModelProto:
    drawing = _pen()
    model.ir_version = drawing.ir_version
    both = onnx.compose.merge_models(
        drawing, model, [("image", "image")], None, ["logits", "image"]
    )
    both.graph.output.reverse()  # the logits first
    return both


@functools.cache
def _pen() -> onnx.ModelProto:
    return onnx_model.translate(Pen().eval(), "segments", torch.arange(15.0).view(3, 5), ["image"])
