"""Trace a module's graphs, and refuse it with a reason unless they do just what PyTorch does."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from mnist_app.checkup.lines import BlueprintSource, Lines
from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing import onnx_model
from mnist_app.sharing.graphs import check, step
from mnist_app.sharing.graphs.graph import Graph
from mnist_app.sharing.graphs.shipped import Graphs
from mnist_app.sharing.graphs.tracing import PEEKS, Tracer
from mnist_app.training.steadiness import unsteady
from mnist_app.training.tuning import keep_freed_memory

HINT = "Does `forward` keep a count or a tensor between calls, outside `register_buffer`?"


def proven_graphs(
    build: Callable[[], Classifier], blueprint: Blueprint, recipe: Recipe, classes: int
) -> Graphs:
    """A step for each optimiser, `evaluate` for a batch of bytes, and `read` for one image."""
    keep_freed_memory()
    lines, keys = Lines(BlueprintSource(blueprint)), step.keys_of(build())
    for training in (True, False):  # a graph repeats one pass for ever
        if found := unsteady(build().train(training), mnist.to_unit(mnist.load("train")[0][:2])):
            place = lines.source.at((found.filename, found.line))
            raise UserError(f"{found.reason}{onnx_model.where(blueprint, place)}.")

    def trace(function: Callable[..., Any], *arguments: Any) -> Any:
        tracer = Tracer(Graph(), lines)
        try:
            return function(tracer, build(), keys, *arguments)
        except Exception as error:
            if isinstance(error, UserError) or not tracer.operations:
                raise
            raise UserError(_culprit(tracer, blueprint)) from error

    # Fused attention and recurrent layers are single operations, which ONNX has no gradients for.
    torch.backends.mha.set_fastpath_enabled(False)
    with sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(False, allow_tf32=None):
        graphs = trace(step.trace_steps, recipe, classes)
        batch = torch.zeros(recipe.batch_size, 1, 28, 28, dtype=torch.uint8)
        graphs["evaluate"] = trace(step.trace_logits, "images", batch)
        graphs["read"] = trace(step.trace_logits, "image", torch.zeros(1, 1, 28, 28))
        if what := check.differences(graphs, build, recipe, classes):
            raise UserError(f"{what} came out differently from PyTorch's. {HINT}")
    return graphs


def _culprit(tracer: Tracer, blueprint: Blueprint) -> str:
    operation = tracer.operations[0]
    what = f"it lacks the operation `{operation.strip('_')}`"
    if operation in ("_local_scalar_dense", "is_nonzero", "equal", *PEEKS):
        what = "Python looks at a tensor's numbers, as `if` and `item()` do"
    place = tracer.places.get(operation.partition("_backward")[0])
    return f"{what}{onnx_model.where(blueprint, place)}."
