"""`mnist_app.check(model)` and `mnist_app.draw(model)`, for a model in a notebook or a script."""

import sys
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from mnist_app.adopting import live
from mnist_app.adopting.scaling import Scaling
from mnist_app.checkup.examine import Checkup
from mnist_app.runs.classifier import Predictor


@dataclass(frozen=True)
class Printed(Checkup):
    def _ipython_display_(self) -> None:
        """A notebook has no need to show it a second time."""


def check(model: nn.Module, classes: int = 10) -> Checkup:
    """Print what is wrong with a model, and return those findings. The model is not changed."""
    result = live.check(model, classes)
    print(result)
    return Printed(result.findings, result.wiring)


def draw(model: nn.Module, scaling: tuple[float, float] | None = None) -> None:
    """Draw digits for a model: under the cell in a notebook, or else in the browser until Ctrl-C.

    The scaling of its input is found by trying, unless you give `(mean, std)` for pixels
    in 0..1, as you did to `transforms.Normalize`. The model is not changed.
    """
    given = Scaling.checked(scaling) if scaling is not None else None
    with live.same_random_state():
        if in_a_notebook():
            from IPython.display import display

            from mnist_app.ui.widget import Pad

            display(Pad(model, given))
        else:
            _serve(live.predictor(model, given))


def _serve(predictor: Predictor) -> None:
    from mnist_app.ui.launch import serve

    threads = torch.get_num_threads()
    try:
        serve(live=predictor)
    finally:  # the server keeps to one, and the script may go on to train
        torch.set_num_threads(threads)


def in_a_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    return bool(ipython) and hasattr(ipython.get_ipython(), "kernel")
