"""Find the constructor arguments of a model that was made elsewhere."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from torch import nn
from torch.compiler import is_compiling
from torch.utils.weak import WeakIdKeyDictionary

from mnist_app.checkup.lines import on_new_layer, stack
from mnist_app.runs.blueprint import Blueprint

NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?(?![\w.])")
SHARE = re.compile(r"drop|prob|rate|^p$")
STAND_INS = (23, 29, 31, 37, 41, 43, 47, 53)  # for unknown sizes; no real layer has them

# Where a module differs from the one that is wanted: its own number, and the right one.
Differences = Callable[[nn.Module], Sequence[tuple[float, float]]]

_given = WeakIdKeyDictionary()


def noting() -> contextlib.AbstractContextManager[None]:
    """Note the plain values that each new module's own `__init__` is given."""

    def note(layer: nn.Module) -> None:
        for frame, _ in () if is_compiling() else stack():  # Dynamo cannot trace frames
            if frame.f_code.co_name == "__init__" and frame.f_locals.get("self") is layer:
                rest = frame.f_locals.get("kwargs")
                _given[layer] = _literals({**frame.f_locals, **(rest or {})})

    return on_new_layer(note)


def of_live(model: nn.Module) -> dict[str, str]:
    """Those that it was seen to be given, or that it keeps under their own names."""
    settings = getattr(model, "hparams", None)  # Lightning's
    kept = {**vars(model), **(settings if isinstance(settings, Mapping) else {})}
    return _literals(kept) | _given.get(model, {})


def stand_ins(names: list[str]) -> dict[str, str]:
    sizes = zip(names, STAND_INS * 10, strict=False)
    return {name: f"0.{size}" if SHARE.search(name) else str(size) for name, size in sizes}


def fitted(blueprint: Blueprint, differences: Differences, fixed: Mapping[str, str]) -> Blueprint:
    """Change one number at a time among the arguments, while that leaves fewer differences."""
    wrong = differences(blueprint.build())
    for name, text in blueprint.arguments.items():
        for changed in () if name in fixed else _changes(text, wrong):
            other = replace(blueprint, arguments=blueprint.arguments | {name: changed})
            with contextlib.suppress(Exception):  # the model may not take that value at all
                if len(differences(other.build())) < len(wrong):
                    return fitted(other, differences, fixed)
    return blueprint


def _changes(text: str, wrong: Sequence[tuple[float, float]]) -> Iterator[str]:
    """If a layer should be half as wide, try each number that divides its width at half."""
    for ours, right in dict.fromkeys(wrong):
        for number in NUMBER.finditer(text):
            value = float(number[0])
            if value == ours:
                value = right
            elif value >= 1 and ours and ours % value == 0 and value * right % ours == 0:
                value = value * right / ours
            else:
                continue
            written = int(value) if float(value).is_integer() else value
            yield f"{text[: number.start()]}{written}{text[number.end() :]}"


def _literals(values: Mapping[str, object]) -> dict[str, str]:
    def is_plain(value: object) -> bool:
        if type(value) in (list, tuple):
            return all(map(is_plain, value))  # type: ignore[call-overload]
        return value is None or type(value) in (bool, int, float, str)

    return {name: repr(value) for name, value in values.items() if is_plain(value)}
