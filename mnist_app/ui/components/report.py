"""A finished run's confusion matrix, mistakes and filters, which save as pictures."""

from typing import Any

from mnist_app.ui.components.figure import Figure


class Report(Figure):
    """Its value comes from `training.figures.report`.

    `on_mistake` is JavaScript: a function that gets `{run, pixels, label}` when one is clicked.
    """

    def __init__(self, value: Any = None, on_mistake: str = "null", **options: Any):
        super().__init__("Report", value, f"figure.onMistake = {on_mistake};", **options)
