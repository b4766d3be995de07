"""Prove that the graphs train and answer as PyTorch does."""

import copy
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from mnist_app.data import mnist
from mnist_app.runs.classifier import Classifier
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing.graphs.step import hyper, state_of
from mnist_app.training.loop import fit

STEPS = 3
# Adam makes a full step even of a gradient that is only rounding error, so its weights may differ.
# Momentum's may not.
TRIALS = {"momentum": 0.003, "adamw": 1e-4}
TOLERANCE = 0.03  # of the change in a tensor; rounding can tip a ReLU or a maximum the other way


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
    options.intra_op_num_threads, options.log_severity_level = 1, 4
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


def training_differs(
    graph: onnx.ModelProto,
    model: Classifier,
    keys: dict[str, list[str]],
    recipe: Recipe,
    classes: int,
) -> str | None:
    """Train `model` for a few steps, and the graph beside it. Names what then differs."""
    images, labels = (
        x[: STEPS * recipe.batch_size].split(recipe.batch_size) for x in mnist.load("train")
    )
    batches: Any = [
        (mnist.to_unit(x), y.long() % classes) for x, y in zip(images, labels, strict=True)
    ]
    first = {name: tensor.detach().clone() for name, tensor in state_of(model, keys).items()}
    session, state = session_of(graph), dict(first)
    with NoChance():
        steps = list(fit(model, batches, recipe))
    for step, x in zip(steps, images, strict=False):
        numbers = torch.tensor(hyper(recipe.lr, recipe.weight_decay, step.done))
        batch = {"images": x.view(-1, 1, 28, 28), "labels": step.targets.int(), "hyper": numbers}
        outputs = run(session, state | batch)
        state |= {name.removeprefix("next_"): tensor for name, tensor in outputs.items()}
        if not state["loss"].isclose(F.cross_entropy(step.logits, step.targets), 2e-3, 1e-4):
            return f"the loss of step {step.done}"
    for name, tensor in state_of(model, keys).items() if recipe.optimizer == "momentum" else ():
        ours, theirs, old = (
            x.detach().float().nan_to_num(0, 0, 0) for x in (state[name], tensor, first[name])
        )
        if (ours - theirs).norm() > TOLERANCE * (theirs - old).norm() + 1e-6 * (1 + old.norm()):
            return f"`{keys[name][0]}`"
    return None


def logits_differ(
    graph: onnx.ModelProto, model: Classifier, keys: dict[str, list[str]], size: int
) -> bool:
    images = mnist.load("train")[0][-size:].view(-1, 1, 28, 28)
    inputs = {"images": images, "image": mnist.to_unit(images), **state_of(model, keys)}
    with NoChance(), torch.no_grad():
        expected = model.eval()(inputs["image"])
    return not run(session_of(graph), inputs)["logits"].allclose(expected, 1e-3, 1e-3)
