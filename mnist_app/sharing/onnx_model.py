"""Export to ONNX, and prove that the result answers as PyTorch does."""

import contextlib
import io
import json
import logging
import re
import traceback
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.importer import TRACEBACK_PREFIX
from mnist_app.sharing.texts import render

if TYPE_CHECKING:
    import onnx

OPSET = 20
TOLERANCE = 1e-4


def files(run_folder: Path) -> dict[str, bytes]:
    images = mnist.to_unit(mnist.load("test")[0][:16])
    model = convert(run_folder, store.load(run_folder), "images", images, ["probabilities"])
    return {"model.onnx": model, "README.md": render("onnx/README.md", run_folder)}


def convert(
    run_folder: Path, model: nn.Module, input_name: str, example: Tensor, output_names: list[str]
) -> bytes:
    import onnxruntime

    try:
        proto = translate(model, input_name, example[:3], output_names)
        proto.metadata_props.add(key="classes", value=json.dumps(store.read(run_folder).classes))
        data = proto.SerializeToString()
        session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
        answers = [
            (x, session.run(None, {input_name: x.numpy()})[0]) for x in (example, example[:1])
        ]
    except Exception as error:
        raise UserError(
            f"ONNX cannot express {_culprit(error, run_folder)}. The pytorch and space formats "
            "take any module."
        ) from None

    for x, answer in answers:
        expected = model(x)
        expected = expected[0] if isinstance(expected, tuple) else expected
        if not torch.allclose(torch.from_numpy(answer), expected, atol=TOLERANCE, rtol=0):
            raise UserError(
                "The ONNX model answers differently from the module, so it was not written. "
                "Does `forward` use random numbers, such as dropout that stays on?"
            )
    return data


def translate(
    model: nn.Module, input_name: str, example: Tensor, output_names: list[str]
) -> "onnx.ModelProto":
    """The model as a graph whose input may have any length."""
    logging.disable(logging.CRITICAL)  # the exporter narrates at length; this process is ours
    torch.backends.mha.set_fastpath_enabled(False)  # ONNX lacks the fused transformer layer
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                model,
                (example,),
                input_names=[input_name],
                output_names=output_names,
                dynamic_shapes=[{0: "N"}],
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


def quote(blueprint: Blueprint, filename: str, line: int) -> str:
    """The learner's code at a stack frame's place."""
    source = blueprint.files[filename.removeprefix(TRACEBACK_PREFIX)]
    return f"`{source.splitlines()[line - 1].strip()}`"


def _culprit(error: BaseException, run_folder: Path) -> str:
    """The learner's line that the exporter stumbled on, or else the operation that it names."""
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    frames = [frame for cause in causes for frame in traceback.extract_tb(cause.__traceback__)]
    for frame in reversed(frames):
        if frame.filename.startswith(TRACEBACK_PREFIX):
            return quote(store.blueprint_of(run_folder), frame.filename, frame.lineno or 1)
    text = "\n".join(str(cause) for cause in reversed(causes))
    if operation := re.search(r"(?:aten|prims)(?:\.|::)(\w+)|implementation for (\w+)", text):
        return f"the operation `{operation[1] or operation[2]}`"
    return f"this module ({text.strip().splitlines()[0][:200]})"
