"""Find source that builds a live model again, and make sure that it does."""

import contextlib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.adopting import arguments, settings
from mnist_app.checkup.lines import is_library, is_pytorchs, path_of
from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.source.catalog import Model, models_in
from mnist_app.source.script import texts_of
from mnist_app.training.outputs import tensors_in

WATCH_ADVICE = re.compile(r" (To use your own|If the file has its own) training loop.*")  # they did
TOLERANCE = 0.02  # of the spread of the logits
NOT_THE_SAME = (
    "Built again from its source, it is not the same model. Make every layer in `__init__`, "
    "from plain numbers, and keep every tensor in `nn.Parameter` or `register_buffer`."
)


def rebuilt(
    model: nn.Module, known: Mapping[str, str], inputs: Tensor, script: str
) -> tuple[Blueprint, nn.Module]:
    """A blueprint, and a module made from it that answers `inputs` as `model` does.

    `model` is a copy in evaluation mode, and `known` are arguments that it may have been given.
    """
    problems, wanted = [], answer(model, inputs)
    for candidate in _candidates(model, Path(script)):
        try:
            if isinstance(candidate, Model):
                candidate = _with_new_layers(_fitted(candidate, model, known), model)
                files = {name: settings.frozen(text) for name, text in candidate.files.items()}
                candidate = replace(candidate, files=files)
            module = candidate.build().eval()
            module.load_state_dict(model.state_dict())
            if not _differences(module, model) and are_alike(answer(module, inputs), wanted):
                return candidate, module
        except UserError as error:
            problems.append(WATCH_ADVICE.sub("", str(error)))
        except Exception:  # it is some other model, or needs other arguments
            continue
    raise UserError([*problems, NOT_THE_SAME][0])


def _cells_run() -> tuple[str, ...]:
    """In a running notebook, those that Python can read."""
    ipython: Any = sys.modules.get("IPython")
    shell, cells = ipython and ipython.get_ipython(), []
    for text in shell.user_ns["In"][1:] if shell else ():
        with contextlib.suppress(SyntaxError):
            compile(text, "cell", "exec")
            cells.append(text)
    return tuple(cells)


def _candidates(model: nn.Module, script: Path) -> Iterator[Model | Blueprint]:
    kind, cells = type(model), _cells_run()
    script = Path.cwd() / "notebook.ipynb" if cells else script  # its neighbours are found there
    with contextlib.suppress(UserError):  # no line that reads `sys.argv` would be kept
        texts = cells or tuple(text for _, text in texts_of(script, script.name))
        if any("sys.argv" in text for text in texts):
            cells = tuple(map(settings.frozen, texts))
    if kind.__module__ == "__main__":
        yield Model(script, kind.__name__, unsaved=cells)
    elif not kind.__module__.startswith("torch"):
        with contextlib.suppress(TypeError, OSError):
            yield Model(Path(inspect.getfile(kind)), kind.__name__)
    elif _is_plain(model):
        text = f"from torch import nn\n\n\ndef {kind.__name__}():\n    return {_code(model)}\n"
        yield Blueprint(kind.__name__, "model", {"model.py": text}, {})
    if not is_library(str(script)):
        with contextlib.suppress(UserError):
            yield from reversed(models_in(script, unsaved=cells))


def _fitted(found: Model, model: nn.Module, known: Mapping[str, str]) -> Blueprint:
    """The script's own call may not be the one that made this model, or may have used variables."""
    defaults = found.defaults()
    unset = arguments.stand_ins([name for name, text in defaults.items() if not text])
    values = {name: known.get(name) or text or unset[name] for name, text in defaults.items()}
    blueprint = replace(found.blueprint(unset), arguments=values)
    return arguments.fitted(blueprint, lambda module: _differences(module, model), {})


def _differences(module: nn.Module, model: nn.Module) -> list[tuple[float, float]]:
    """Among the numbers that their layers print."""
    ours, theirs = (map(float, arguments.NUMBER.findall(repr(one))) for one in (module, model))
    return [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]


def _with_new_layers(blueprint: Blueprint, model: nn.Module) -> Blueprint:
    """As after `model.fc = nn.Linear(50, 3)`, which is how a model is given other classes."""
    built = blueprint.build()
    changes = [
        f"    {path_of(name)} = {_code(layer)}\n" for name, layer in _new_layers(built, model)
    ]
    if not changes or type(built).__name__ != type(model).__name__:
        return blueprint
    name, file = f"changed_{blueprint.class_name}", f"{blueprint.main}.py"
    function = (
        f"\n\ndef {name}(**arguments):\n    from torch import nn\n\n"
        f"    model = {blueprint.class_name}(**arguments)\n{''.join(changes)}    return model\n"
    )
    files = blueprint.files | {file: blueprint.files[file] + function}
    return replace(blueprint, class_name=name, files=files, places={})


def _new_layers(
    built: nn.Module, model: nn.Module, prefix: str = ""
) -> Iterator[tuple[str, nn.Module]]:
    own = dict(built.named_children())
    for name, layer in model.named_children():
        before = own.get(name)
        if repr(before) == repr(layer):
            continue
        if _is_plain(layer):
            yield prefix + name, layer
        elif before is not None:
            yield from _new_layers(before, layer, f"{prefix}{name}.")


def _is_plain(layer: nn.Module) -> bool:
    """PyTorch's own layers print as the calls that make them."""
    if type(layer) is nn.Sequential:
        return all(name.isdigit() and _is_plain(part) for name, part in layer.named_children())
    return is_pytorchs(layer) and not any(True for _ in layer.children())


def _code(layer: nn.Module, indent: str = "    ") -> str:
    if not isinstance(layer, nn.Sequential):
        return f"nn.{layer!r}"
    parts = "".join(f"{indent}    {_code(part, indent + '    ')},\n" for part in layer)
    return f"nn.Sequential(\n{parts}{indent})"


@torch.no_grad()
def answer(model: nn.Module, inputs: Tensor) -> Tensor:
    return torch.cat([one.flatten().float() for one in tensors_in(model(inputs.clone()))])


def are_alike(ours: Tensor, theirs: Tensor) -> bool:
    """A GPU rounds in another way, and so does a picture library."""
    ours, theirs = ours.nan_to_num(0, 0, 0), theirs.nan_to_num(0, 0, 0)
    return bool((ours - theirs).abs().max() <= TOLERANCE * theirs.std() + 1e-5)
