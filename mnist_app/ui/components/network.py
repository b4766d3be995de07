"""The diagram of a module's forward pass."""

from typing import Any

from mnist_app.ui.components.figure import Figure


class Network(Figure):
    """Its value comes from `checkup.diagram`. A longer one than `height` scrolls."""

    def __init__(self, value: Any = None, height: int = 340, **options: Any):
        super().__init__("Network", value, **{"css_template": f"height: {height}px;"} | options)
