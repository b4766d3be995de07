"""Train a PyTorch module on MNIST, then draw digits for it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mnist_app.api.launching import launch
    from mnist_app.api.notebook import check, draw
    from mnist_app.api.publishing import share
    from mnist_app.api.reporting import report
    from mnist_app.api.watching import watch
    from mnist_app.datafiles.loaders import loaders
    from mnist_app.reading.preprocessing import preprocess
    from mnist_app.ui.components.pad import DigitPad

__all__ = [
    "DigitPad",
    "check",
    "draw",
    "launch",
    "loaders",
    "preprocess",
    "report",
    "share",
    "watch",
]

_MODULES = {
    "DigitPad": "ui.components.pad",
    "check": "api.notebook",
    "draw": "api.notebook",
    "launch": "api.launching",
    "loaders": "datafiles.loaders",
    "preprocess": "reading.preprocessing",
    "report": "api.reporting",
    "share": "api.publishing",
    "watch": "api.watching",
}


def __getattr__(name: str) -> Any:
    """These need PyTorch, which `import mnist_app` should not wait for."""
    if name not in _MODULES:
        raise AttributeError(f"module 'mnist_app' has no attribute {name!r}")
    return getattr(import_module(f"mnist_app.{_MODULES[name]}"), name)
