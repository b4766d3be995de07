"""Export to ONNX, and prove that the result answers as PyTorch does."""

import contextlib
import functools
import io
import json
import logging
import random
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from mnist_app.checkup.lines import BlueprintSource, Lines
from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.findings import Place
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.sharing.texts import render
from mnist_app.training.steadiness import CHANCE, unsteady

if TYPE_CHECKING:
    import onnx

OPSET = 20
TOLERANCE = 1e-4


def files(run_folder: Path) -> dict[str, bytes]:
    model, images = store.load(run_folder), mnist.to_unit(mnist.load("test")[0][:16])
    if (found := unsteady(store.rebuild(run_folder), images[:2])) and found.reason == CHANCE:
        blueprint = store.blueprint_of(run_folder)
        place = BlueprintSource(blueprint).at((found.filename, found.line))
        raise UserError(f"ONNX cannot express this module: {CHANCE}{where(blueprint, place)}.")
    translated = functools.partial(translate, model, images[:3], "images", "probabilities")
    data = convert(run_folder, translated, model, images)
    return {"model.onnx": data, "README.md": render("onnx/README.md", run_folder)}


def convert(
    run_folder: Path, translated: Callable[[], "onnx.ModelProto"], model: nn.Module, example: Tensor
) -> bytes:
    """The graph that `translated` makes, if its first output is the model's."""
    import onnxruntime

    try:
        _same_chance()
        proto = translated()
        proto.metadata_props.add(key="classes", value=json.dumps(store.read(run_folder).classes))
        data, name = proto.SerializeToString(), proto.graph.input[0].name
        session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
        answers = [(x, session.run(None, {name: x.numpy()})[0]) for x in (example, example[:1])]
    except Exception as error:
        raise UserError(
            f"ONNX cannot express {_culprit(error, run_folder)}. The pytorch and space formats "
            "take any module."
        ) from None

    for x, answer in answers:
        _same_chance()
        if not torch.allclose(torch.from_numpy(answer), model(x), atol=TOLERANCE, rtol=0):
            raise UserError(
                "The ONNX model answers differently from the module, so it was not written. "
                "Does `forward` use random numbers, such as dropout that stays on?"
            )
    return data


def _same_chance() -> None:
    """A module that throws Python's dice can still be drawn for: its graph keeps one throw."""
    random.seed(0)
    np.random.seed(0)


def translate(
    model: nn.Module, example: Tensor, input_name: str, output_name: str, any_length: bool = True
) -> "onnx.ModelProto":
    """The model as a graph. It is quicker to make one for inputs of just the example's length."""
    logging.disable(logging.CRITICAL)  # the exporter narrates at length; this process is ours
    torch.backends.mha.set_fastpath_enabled(False)  # ONNX lacks the fused transformer layer
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                model,
                (example,),
                input_names=[input_name],
                output_names=[output_name],
                dynamic_shapes=[{0: "N"}] if any_length else None,
                opset_version=OPSET,
                verbose=False,
            )
    finally:
        logging.disable(logging.NOTSET)
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:  # stack traces, which name folders on this machine
        del node.metadata_props[:]
    return proto


def where(blueprint: Blueprint, place: Place | None) -> str:
    """The end of a sentence, which quotes the learner's line if there is one."""
    return f", in `{BlueprintSource(blueprint).code_at(place)}` ({place})" if place else ""


def _culprit(error: BaseException, run_folder: Path) -> str:
    """The learner's line that the exporter stumbled on, or else the operation that it names."""
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    source = BlueprintSource(store.blueprint_of(run_folder))
    for cause in reversed(causes):
        if place := Lines(source).innermost(cause):
            return f"`{source.code_at(place)}` ({place})"
    text = "\n".join(str(cause) for cause in reversed(causes))
    if operation := re.search(r"(?:aten|prims)(?:\.|::)(\w+)|implementation for (\w+)", text):
        return f"the operation `{operation[1] or operation[2]}`"
    return f"this module ({text.strip().splitlines()[0][:200]})"
