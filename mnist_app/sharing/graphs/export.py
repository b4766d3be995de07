"""The files and the manifest from which a browser trains one module."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing.graphs import shipped, step
from mnist_app.sharing.graphs.strokes import with_pen
from mnist_app.training import freezing


@dataclass(frozen=True)
class Trainable:
    files: dict[str, bytes]
    manifest: dict[str, Any]  # described in web/static/stepper.js


def trainable(blueprint: Blueprint, wiring: Wiring, recipe: Recipe, classes: int) -> Trainable:
    """Raises UserError if the module cannot be traced, or its graphs stray from PyTorch."""
    try:
        # Each build would repeat the module's warnings.
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng([]):
            graphs = shipped.read(shipped.key_of(blueprint, wiring, recipe, classes))
            graphs = graphs or trace(blueprint, wiring, recipe, classes)
            return _export(graphs, blueprint, wiring, recipe)
    except Exception as error:  # the learner's code, PyTorch and onnxruntime can raise anything
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"A browser cannot train this module: {reason}") from error


def trace(blueprint: Blueprint, wiring: Wiring, recipe: Recipe, classes: int) -> shipped.Graphs:
    from mnist_app.sharing.graphs import proof  # only this needs PyTorch's private names

    builder = functools.partial(build, blueprint, wiring, recipe)
    return proof.proven_graphs(builder, blueprint, recipe, classes)


def build(blueprint: Blueprint, wiring: Wiring, recipe: Recipe) -> Classifier:
    torch.manual_seed(recipe.seed)
    model = Classifier(blueprint.build(), wiring).eval()
    with torch.no_grad():
        model(torch.zeros(2, 1, 28, 28))  # lazy layers make their weights now
    for tensor in model.module.state_dict(keep_vars=True).values():
        tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)
    freezing.freeze(model.module, recipe.freeze)
    return model


def _export(
    graphs: shipped.Graphs, blueprint: Blueprint, wiring: Wiring, recipe: Recipe
) -> Trainable:
    another_seed = recipe.model_copy(update={"seed": recipe.seed + 1})
    models = [build(blueprint, wiring, each) for each in (recipe, another_seed)]
    keys = step.keys_of(models[0])
    first, other = (step.snapshot(model, keys) for model in models)

    graphs = graphs | {"read": with_pen(graphs["read"])}
    files = {f"{name}.onnx": graph.SerializeToString() for name, graph in graphs.items()}
    state = [_entry(name, x, keys[name]) for name, x in first.items()]
    for moment in (each.name for each in graphs["adam"].graph.input if each.name[0] in "mv"):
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
        "step": {optimizer: f"{optimizer}.onnx" for optimizer in step.OPTIMIZERS},
        "evaluate": "evaluate.onnx",
        "read": "read.onnx",
    }
    return Trainable(files | {"init.safetensors": safetensors.torch.save(first)}, manifest)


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
