"""Train a PyTorch module on MNIST, then draw digits for it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mnist_app.notebook import check, draw
    from mnist_app.reading.preprocessing import preprocess
    from mnist_app.ui.components.pad import DigitPad

__all__ = ["DigitPad", "check", "draw", "preprocess"]

_MODULES = {
    "DigitPad": "ui.components.pad",
    "check": "notebook",
    "draw": "notebook",
    "preprocess": "reading.preprocessing",
}


def __getattr__(name: str) -> Any:
    """These need PyTorch, which `import mnist_app` should not wait for."""
    if name not in _MODULES:
        raise AttributeError(f"module 'mnist_app' has no attribute {name!r}")
    return getattr(import_module(f"mnist_app.{_MODULES[name]}"), name)
