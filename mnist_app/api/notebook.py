"""`mnist_app.check(model)` and `mnist_app.draw(model)`, for a model in a notebook or a script."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn

from mnist_app.adopting import live
from mnist_app.adopting.scaling import Scaling
from mnist_app.checkup.examine import Checkup
from mnist_app.errors import UserError
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.cell import in_a_notebook, show
from mnist_app.watching.pictures import Redrawer, redrawer


@dataclass(frozen=True)
class Printed(Checkup):
    def _ipython_display_(self) -> None:
        """A notebook has no need to show it a second time."""


def check(model: nn.Module, classes: int = 10) -> Checkup:
    """Print what is wrong with a model, and return those findings. The model is not changed.

    A notebook also gets its diagram.
    """
    result = live.check(model, classes)
    print(result)
    if in_a_notebook():
        from mnist_app.figures.model import diagram

        show(diagram(live.diagram(model, classes)))
    return Printed(result.findings, result.wiring)


def draw(
    model: nn.Module,
    scaling: tuple[float, float] | None = None,
    classes: Sequence[str] | None = None,
) -> None:
    """Draw for a model: under the cell in a notebook, or else in the browser until Ctrl-C.

    The scaling of its input is found by trying, unless you give `(mean, std)` for pixels
    in 0..1, as you did to `transforms.Normalize`. `classes` names its outputs, if they are not the
    digits. A model that returns an image shows that image. The model is not changed.
    """
    given = Scaling.checked(scaling) if scaling is not None else None
    copy = partial(_copy, live.unwrapped(model), given, classes)
    with live.same_random_state(model):
        if in_a_notebook():
            from mnist_app.ui.widget import Pad

            Pad(model, copy).show()
        else:
            _serve(copy())


def _copy(
    model: nn.Module, given: Scaling | None, classes: Sequence[str] | None
) -> Predictor | Redrawer:
    try:
        return live.predictor(model, given, classes)
    except UserError as error:
        if classes is not None:
            raise
        if found := redrawer(model, given):
            return found
        raise UserError(f"{error} If it is not for digits, give its `classes=[...]`.") from None


def _serve(model: Predictor | Redrawer) -> None:
    from mnist_app.ui import launch, pad_page

    if isinstance(model, Redrawer):
        return pad_page.serve(model)
    threads = torch.get_num_threads()
    try:
        launch.serve(live=model)
    finally:  # the server keeps to one, and the script may go on to train
        torch.set_num_threads(threads)
