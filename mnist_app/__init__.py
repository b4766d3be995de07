"""Train a PyTorch module on MNIST, then draw digits for it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mnist_app.notebook import check, draw

__all__ = ["check", "draw"]


def __getattr__(name: str) -> Any:
    """These two need PyTorch, which `import mnist_app` should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'mnist_app' has no attribute {name!r}")
    from mnist_app import notebook

    return getattr(notebook, name)
