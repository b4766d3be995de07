"""Output under a notebook's cell that stays in the saved file."""

import base64
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def in_a_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    return bool(ipython) and hasattr(ipython.get_ipython(), "kernel")


def show(*figures: "Figure", over: Any = None) -> None:
    """As one PNG, which every viewer of notebooks can show. It may go `over` an earlier output."""
    from IPython.display import display

    from mnist_app.figures.paper import png

    titles = "\n".join(figure.get_suptitle() for figure in figures)
    data = {"image/png": base64.b64encode(png(*figures)).decode(), "text/plain": titles}
    (over.update if over else display)(data, metadata={"image/png": {"alt": titles}}, raw=True)
