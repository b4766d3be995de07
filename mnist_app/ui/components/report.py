"""A finished run's confusion matrix, mistakes and filters, which save as pictures."""

from typing import Any

from mnist_app.ui.components.figure import Figure


class Report(Figure):
    """Its value comes from `training.figures.report`."""

    def __init__(self, value: Any = None, **options: Any):
        super().__init__("Report", value, **options)
