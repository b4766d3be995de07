"""Output under a notebook's cell that stays in the saved file."""

import base64
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def in_a_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    return bool(ipython) and hasattr(ipython.get_ipython(), "kernel")


def still(*figures: "Figure") -> dict[str, str]:
    """For `display(..., raw=True)`: one PNG, which every viewer of notebooks can show."""
    from mnist_app.figures.paper import png

    picture = base64.b64encode(png(*figures)).decode()
    return {"image/png": picture, "text/plain": "\n".join(one.get_suptitle() for one in figures)}
