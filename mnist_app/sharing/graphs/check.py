"""Prove that the graphs train and answer as PyTorch does."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.data import mnist
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing.graphs.private import TorchDispatchMode
from mnist_app.sharing.graphs.shipped import Graphs
from mnist_app.sharing.graphs.step import Keys, hyper, keys_of, snapshot, state_of
from mnist_app.training.loop import fit

STEPS = 2
# All the optimisers are given the same gradients, and their updates do not depend on the module.
OPTIMIZERS = ("momentum",)
TOLERANCE = 0.03  # of the change in a tensor; rounding can tip a ReLU or a maximum the other way
# A tensor whose gradient is nothing but rounding error may be off by this share of the change in
# all the weights. Adam makes a full step even of such a gradient.
SLACK = {"momentum": 1e-4, "adamw": 0.3}


class NoChance(TorchDispatchMode):
    """Every random number is zero, so dropout drops nothing."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **kwargs or {}), func.overloadpacket.__name__
        if name.startswith(("bernoulli", "rand")):
            result.fill_(name.startswith("bernoulli"))
        return result


def session_of(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    model = copy.deepcopy(model)
    for node in model.graph.node:
        if node.op_type.startswith("Random"):
            shape = onnx.helper.get_node_attr_value(node, "shape")
            zeros = onnx.numpy_helper.from_array(np.zeros(shape, np.float32))
            node.CopyFrom(onnx.helper.make_node("Constant", [], node.output, value=zeros))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    # Its own stores of memory are slow to set up, and pay only over many steps.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # PyTorch is next
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def run(session: onnxruntime.InferenceSession, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """What `tensors` lacks is the optimiser's state, which starts at zero."""
    feeds = {
        x.name: tensors.get(x.name, torch.zeros(x.shape)).detach().numpy()
        for x in session.get_inputs()
    }
    outputs = zip(session.get_outputs(), session.run(None, feeds), strict=True)
    return {output.name: torch.from_numpy(np.array(array)) for output, array in outputs}


def differences(
    graphs: Graphs, build: Callable[[], Classifier], recipe: Recipe, classes: int
) -> str | None:
    """Names the first thing in which the graphs differ from PyTorch."""
    for optimizer in OPTIMIZERS:
        trial = {"optimizer": optimizer, "lr": 0.003, "weight_decay": 0.01}
        model, short = build(), recipe.changed(epochs=1, schedule="constant", **trial)
        if what := _training_differs(graphs[optimizer], model, keys_of(model), short, classes):
            return what
    sizes = {"evaluate": recipe.batch_size, "read": 1}
    if any(_logits_differ(graphs[name], model, keys_of(model), sizes[name]) for name in sizes):
        return "its answers"
    return None


def _training_differs(
    graph: onnx.ModelProto, model: Classifier, keys: Keys, recipe: Recipe, classes: int
) -> str | None:
    """Train `model` for a few steps, and the graph beside it."""
    size = recipe.batch_size
    images, labels = (x[: STEPS * size].unflatten(0, (STEPS, size)) for x in mnist.load("train"))
    # Before batch norm, a pixel that is blank in a whole batch has only rounding for a gradient.
    images = torch.cat([images[:, :1], 255 - images[:, 1:2] // 2, images[:, 2:]], dim=1)
    batches: Any = list(zip(mnist.to_unit(images), labels.long() % classes, strict=True))
    session, old = session_of(graph), snapshot(model, keys)
    ours: dict[str, Tensor] = {}
    weights = [name for name, tensor in state_of(model, keys).items() if tensor.requires_grad]
    with NoChance():
        for step, x in zip(fit(model, batches, recipe), images, strict=False):
            # Each step starts from PyTorch's weights, for a deep network magnifies rounding errors.
            numbers = torch.tensor(hyper(recipe.lr, recipe.weight_decay, step.done))
            ours |= old | {"images": x, "labels": step.targets.int(), "hyper": numbers}
            ours |= {name.removeprefix("next_"): y for name, y in run(session, ours).items()}
            if not ours["loss"].isclose(F.cross_entropy(step.logits, step.targets), 1e-3, 1e-4):
                return f"the loss of step {step.done}"
            new = snapshot(model, keys)
            change = {name: _distance(new[name], old[name]) for name in new}
            slack = SLACK[recipe.optimizer] * math.hypot(*map(change.__getitem__, weights))
            for name in new:
                if not _distance(ours[name], new[name]) <= TOLERANCE * change[name] + slack:
                    return f"`{keys[name][0]}` after step {step.done}"
            old = new
    return None


def _logits_differ(graph: onnx.ModelProto, model: Classifier, keys: Keys, size: int) -> bool:
    images = mnist.load("train")[0][-size:]
    inputs = {"images": images, "image": mnist.to_unit(images), **state_of(model, keys)}
    with NoChance(), torch.no_grad():
        expected = model.eval()(inputs["image"])
    return not run(session_of(graph), inputs)["logits"].allclose(expected, 1e-3, 1e-3)


def _distance(one: Tensor, other: Tensor) -> float:
    return float((one.float() - other.float())[one != other].norm())  # a mask may hold -inf
