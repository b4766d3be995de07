"""`with mnist_app.watch(model):`, around a training loop of your own."""

from torch import nn

from mnist_app.adopting import live
from mnist_app.ui.watching import Watch


def watch(model: nn.Module, name: str | None = None, show: bool = True) -> Watch:
    """Plot a training loop, name its mistakes, and save the model as a run. Nothing is changed.

        with mnist_app.watch(model) as watched:
            ...  # your loop

    Afterwards, `watched.run` is the run's name, and `watched.findings` lists the mistakes.
    """
    return Watch(live.unwrapped(model), name, show)
