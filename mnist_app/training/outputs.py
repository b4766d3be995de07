"""Make sense of whatever a module returns."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor


def tensors_in(value: Any) -> list[Tensor]:
    """However deep in lists, tuples and dictionaries."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in tensors_in(part)]
    return [value] if isinstance(value, Tensor) else []


def map_tensors(change: Callable[[Tensor], Any], value: Any) -> Any:
    """The same lists, tuples and dictionaries, with each tensor changed."""
    if isinstance(value, Mapping):
        return {key: map_tensors(change, part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        parts = [map_tensors(change, part) for part in value]
        if hasattr(value, "_fields"):  # a named tuple
            return type(value)(*parts)
        return parts if isinstance(value, list) else tuple(parts)
    return change(value) if isinstance(value, Tensor) else value


def are_squashed(scores: Tensor) -> bool:
    """As after a softmax or a sigmoid."""
    return bool(scores.min() >= 0 and scores.max() <= 1)


def are_probabilities(scores: Tensor) -> bool:
    """As after a softmax: each row adds up to 1."""
    return are_squashed(scores) and bool((scores.sum(dim=1) - 1).abs().max() < 1e-3)
