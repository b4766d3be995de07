"""Read autograd's graph of a loss: which passes it comes from, and whether it broadcasts."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor


class Mark:
    """Lives as long as the graph of a forward pass."""


def mark(outputs: list[Tensor]) -> Mark | None:
    found = None
    for output in outputs:
        if (node := output.grad_fn) is not None:
            found = node.metadata.setdefault("watched", found or Mark())  # type: ignore[attr-defined]
    return found


def marks_behind(loss: Tensor, wanted: set[Mark | None]) -> set[Mark]:
    """Those of the wanted marks that a loss was computed from."""
    found: set[Mark] = set()
    wanted = wanted - {None}
    for node in _nodes(loss):
        if wanted <= found:
            break
        if "watched" in node.metadata:
            found.add(node.metadata["watched"])
    return found


def subtracts_all_pairs(loss: Tensor, size: int) -> bool:
    """Whether targets were taken from the outputs, and gave a square. A ranking has two outputs."""
    for node in _nodes(loss):
        if "watched" in node.metadata:
            return False
        if node.name() == "SubBackward0" and node._input_metadata[0].shape == [size, size]:
            sides = [other for other, _ in node.next_functions if other]
            return len(sides) == 1 and sides[0]._input_metadata[0].shape in ([size], [size, 1])
    return False


def _nodes(loss: Tensor) -> Iterator[Any]:
    nodes: list[Any] = [loss.grad_fn] if loss.grad_fn else []
    met = {None, *nodes}
    for node in nodes:
        yield node
        earlier = {other for other, _ in node.next_functions} - met
        nodes += earlier
        met |= earlier
