"""Look through `Subset` and `random_split`, to the data set that holds the images."""

from collections.abc import Iterable
from typing import Any

from torch.utils.data import Subset


def beneath(dataset: Any, rows: Iterable[Any] = ()) -> tuple[Any, list[Any]]:
    """The innermost data set, and what these rows are called there."""
    while getattr(type(dataset), "__getitems__", None) is Subset.__getitems__:
        indices = dataset.indices
        dataset, rows = dataset.dataset, [indices[row] for row in rows]
    return dataset, list(rows)
