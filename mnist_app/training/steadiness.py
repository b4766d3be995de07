"""Tell whether one recorded forward pass can stand for all the others.

It cannot if `forward` keeps a count, or asks Python for a random number or the time. PyTorch's own
random numbers and a module's buffers are no obstacle, because PyTorch knows of those.
"""

import gc
import itertools
import os
import random
import sys
import time
import traceback
from collections.abc import Callable
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mnist_app.runs.importer import MODULE_PREFIX, TRACEBACK_PREFIX

STATE = "it keeps something in Python from one call to the next"
CHANCE = "it asks Python for a random number or the time"


class Unsteady(NamedTuple):
    reason: str
    filename: str = ""  # as a stack frame has it; "" if no line of the learner's is to blame
    line: int = 0


def unsteady(model: nn.Module, images: Tensor) -> Unsteady | None:
    """Calls `model` a few times in the mode that it is in, so give it one that can be spared."""

    @torch.random.fork_rng(devices=[])
    def forward() -> None:
        torch.default_generator.manual_seed(0)
        model(images)

    # With the same images and seed, what a call merely stores is the same after every call.
    forward()
    before = _python_state(model)
    by_chance = _first_chance(forward)
    if by_chance or _python_state(model) == before:
        return by_chance
    return _first_change(forward, model)


def _first_chance(forward: Callable[[], None]) -> Unsteady | None:
    found: list[Unsteady] = []

    def see(frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call":
            return
        owner = getattr(function, "__self__", None)
        is_random = function is os.urandom or isinstance(owner, random.Random)
        is_clock = owner is time or function.__name__ == "now"
        if is_random or (is_clock and _is_theirs(frame)):
            stack = traceback.walk_stack(frame)
            places = ((each.f_code.co_filename, line) for each, line in stack if _is_theirs(each))
            found.append(Unsteady(CHANCE, *next(places, ("", 0))))

    profiler = sys.getprofile()
    sys.setprofile(see)
    try:
        forward()
    finally:
        sys.setprofile(profiler)
    return next(iter(found), None)


def _first_change(forward: Callable[[], None], model: nn.Module) -> Unsteady:
    """Go through the learner's code as a debugger would, until a line changes the state."""
    before, place = _python_state(model), ("", 0)
    found: list[Unsteady] = []

    def see(frame: FrameType, event: str, _: object) -> Any:
        nonlocal place
        if found or not _is_theirs(frame):
            return None
        if (now := _python_state(model)) != before:
            found.append(Unsteady(STATE if now.chance == before.chance else CHANCE, *place))
        current = frame.f_back if event == "return" else frame  # the caller's line goes on
        if current and _is_theirs(current):
            place = (current.f_code.co_filename, current.f_lineno)
        return see

    tracer = sys.gettrace()
    sys.settrace(see)
    try:
        forward()
    finally:
        sys.settrace(tracer)
    return next(iter(found), Unsteady(STATE))


class _State(NamedTuple):
    values: list[object]
    chance: list[object]  # the states of NumPy's generators


def _python_state(model: nn.Module) -> _State:
    """Every value that the model leads to: through attributes, globals, classes and closures."""
    state = _State([], [])
    seen = {id(tensor) for tensor in (*model.parameters(), *model.buffers())}
    waiting: list[Any] = [model, np.random.get_bit_generator()]  # type: ignore[attr-defined]
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, int | float | str | bytes | None | np.generic | itertools.count):
            state.values.append(repr(thing))  # as text, NaN equals itself
        elif id(thing) not in seen:
            seen.add(id(thing))
            if isinstance(thing, np.random.BitGenerator):
                state.chance.append(repr(thing.state))
            elif isinstance(thing, Tensor) and not nn.parameter.is_lazy(thing):
                state.values.append(hash(thing.detach().to_dense().double().numpy().tobytes()))
            elif isinstance(thing, np.ndarray):
                state.values.append(hash(thing.tobytes()))
            elif not _is_a_librarys(thing):
                waiting += gc.get_referents(thing)
    return state


def _is_a_librarys(thing: object) -> bool:
    if isinstance(thing, ModuleType):
        return not thing.__name__.startswith(MODULE_PREFIX)
    if isinstance(thing, type | FunctionType):
        return not str(thing.__module__).startswith(MODULE_PREFIX)
    is_builtins = isinstance(thing, dict) and "__import__" in thing
    return is_builtins or isinstance(thing, FrameType)


def _is_theirs(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(TRACEBACK_PREFIX)
