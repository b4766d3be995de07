"""The live curves: a status line, loss and accuracy, and a peek at the model."""

from typing import Any

from mnist_app.ui.components.figure import Figure


class Curves(Figure):
    """Its value is `{status, fraction, epochs, runs, peek}`, as `web/figures/curves.js` has it.

    `feed` is JavaScript: a function that is given a callback, which shows any value passed to it.
    """

    def __init__(self, feed: str | None = None, value: Any = None, **options: Any):
        then = f"({feed})((value) => figure.show(value));" if feed else ""
        super().__init__("Curves", value, then, **options)
