"""Find source that builds a live model again, and make sure that it does."""

import contextlib
import inspect
import json
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.adopting import live
from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.source.catalog import Model, models_in
from mnist_app.training.health import evaluating
from mnist_app.watching.passes import first_tensor, is_library
from mnist_app.watching.twin import twin_of

NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?")
WATCH_ADVICE = re.compile(r" (To use your own|If the file has its own) training loop.*")  # they did
SHARE = re.compile(r"drop|prob|rate|^p$")
STAND_INS = (23, 29, 31, 37, 41, 43, 47, 53)  # for unknown sizes; no real layer has them


def rebuilt(
    model: nn.Module, inputs: Tensor, script: str, arguments: Mapping[str, str]
) -> tuple[Blueprint, nn.Module]:
    """A blueprint, and a module made from it that answers as `model` does.

    `arguments` are those that the model is known to have been given, as Python literals.
    """
    copy, problems = twin_of(model).to("cpu", torch.float32), []
    known = live.literals(vars(model)) | dict(arguments)
    with tempfile.TemporaryDirectory() as folder:
        for candidate in _candidates(model, _as_file(script, Path(folder))):
            try:
                blueprint = (
                    candidate
                    if isinstance(candidate, Blueprint)
                    else _fitted(candidate, copy, known)
                )
                module = blueprint.build()
                if _is_alike(module, copy, inputs):
                    return blueprint, module
            except UserError as error:
                problems.append(WATCH_ADVICE.sub("", str(error)))
            except Exception:  # it is some other model, or needs other arguments
                continue
    problems.append(
        "Built again from its source, it is not the same model. Make every layer in `__init__`, "
        "from plain numbers, and keep every tensor in `nn.Parameter` or `register_buffer`."
    )
    raise UserError(problems[0])


def _as_file(script: str, folder: Path) -> Path:
    """A notebook's source is the cells that have been run."""
    ipython: Any = sys.modules.get("IPython")
    if not (ipython and (shell := ipython.get_ipython())):
        return Path(script)
    cells = []
    for text in shell.user_ns["In"][1:]:
        with contextlib.suppress(SyntaxError):
            compile(text, "cell", "exec")
            cells.append({"cell_type": "code", "source": text})
    (folder / "notebook.ipynb").write_text(json.dumps({"cells": cells}))
    return folder / "notebook.ipynb"


def _candidates(model: nn.Module, script: Path) -> Iterator[Model | Blueprint]:
    kind = type(model)
    if kind.__module__ == "__main__":
        yield Model(script, kind.__name__)
    elif not kind.__module__.startswith("torch"):
        with contextlib.suppress(TypeError, OSError):
            yield Model(Path(inspect.getfile(kind)), kind.__name__)
    elif all(type(layer).__module__.startswith("torch.nn.") for layer in model.modules()):
        text = f"from torch import nn\n\n\ndef {kind.__name__}():\n    return {_code(model)}\n"
        yield Blueprint(kind.__name__, "model", {"model.py": text}, {})
    if not is_library(str(script)):
        with contextlib.suppress(UserError):
            yield from reversed(models_in(script))


def _code(layer: nn.Module, indent: str = "    ") -> str:
    """PyTorch's own layers print as the calls that make them."""
    if not isinstance(layer, nn.Sequential):
        return f"nn.{layer!r}"
    parts = "".join(f"{indent}    {_code(part, indent + '    ')},\n" for part in layer)
    return f"nn.Sequential(\n{parts}{indent})"


def _fitted(found: Model, model: nn.Module, known: Mapping[str, str]) -> Blueprint:
    """The script's own call may not be the one that made this model, or may have used variables."""
    values = {}
    for (name, text), size in zip(found.defaults().items(), STAND_INS * 10, strict=False):
        values[name] = known.get(name) or text or f"{'0.' if SHARE.search(name) else ''}{size}"
    typed = {name: values[name] for name, text in found.defaults().items() if not text}
    blueprint = replace(found.blueprint(typed), arguments=values)

    def differences(blueprint: Blueprint) -> list[tuple[str, str]]:
        ours, theirs = (NUMBER.findall(repr(one)) for one in (blueprint.build(), model))
        return [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]

    for name in values:  # where a layer prints another number, try that one in each argument
        for place in range(len(NUMBER.findall(values[name]))):
            wrong, text = differences(blueprint), blueprint.arguments[name]
            number = list(NUMBER.finditer(text))[place]
            for right in dict.fromkeys(theirs for ours, theirs in wrong if ours == number[0]):
                changed = text[: number.start()] + right + text[number.end() :]
                other = replace(blueprint, arguments=blueprint.arguments | {name: changed})
                with contextlib.suppress(Exception):  # the model may not take that value at all
                    if len(left := differences(other)) < len(wrong):
                        blueprint, wrong = other, left
    return blueprint


def _is_alike(module: nn.Module, model: nn.Module, inputs: Tensor) -> bool:
    module.load_state_dict(model.state_dict())
    with evaluating(module), evaluating(model):
        ours, theirs = (first_tensor(one(inputs.float().cpu().clone())) for one in (module, model))
    assert ours is not None
    assert theirs is not None
    same_layers = NUMBER.findall(repr(module)) == NUMBER.findall(repr(model))
    return same_layers and torch.allclose(ours, theirs, rtol=1e-3, atol=1e-4, equal_nan=True)
