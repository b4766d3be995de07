"""`with mnist_app.watch(model):`, around a training loop of your own."""

from torch import nn

from mnist_app.errors import UserError
from mnist_app.ui.watching import Watch


def watch(model: nn.Module, name: str | None = None, show: bool = True) -> Watch:
    """Plot a training loop, name its mistakes, and save the model as a run. Nothing is changed.

        with mnist_app.watch(model) as watched:
            ...  # your loop

    Afterwards, `watched.run` is the run's name, and `watched.findings` lists the mistakes.
    """
    if not isinstance(model, nn.Module):
        kind = "a class" if isinstance(model, type) else f"a {type(model).__name__}"
        raise UserError(f"Give the model itself, an nn.Module such as `Net()`, not {kind}.")
    return Watch(model, name, show)
