"""`mnist_app.report(...)`: the figures and tables that an assignment asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from torch import nn

from mnist_app.adopting import their_data
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.figures.data import SHOWN
from mnist_app.figures.report import Part, Report, collect, make, of_data
from mnist_app.figures.stills import pictures
from mnist_app.figures.subjects import Subject, of_model, of_run, unsaved
from mnist_app.runs.shelf import Shelf
from mnist_app.ui.cell import in_a_notebook, show
from mnist_app.ui.watching import Watch

DRAWN = ("counts", "confusion", "outputs")  # tables whose figure shows the same numbers
MAX_ROWS = 64  # under a cell


@dataclass(repr=False)
class Shown(Report):
    def _ipython_display_(self) -> None:
        """A notebook has no need to show it a second time."""


def report(
    *subjects: object, data: str | Path | Sequence[str | Path] | None = None, image: int = 0
) -> Report:
    """Show the data, the epochs, the result and the model. Of several, show how they compare.

    Each subject is a model, a watch or a run's name. With none, it shows only the data.
    `data` is a model's data, as `loaders` takes it. The filters are tried on test image `image`.
    The result has `.figures`, `.tables`, `.epochs` and `.save(folder)`.
    """
    dataset = None if data is None else _dataset(data)
    each = [one for given in subjects for one in (given if type(given) is list else [given])]
    if subjects and not each:
        raise UserError("The list of things to report is empty.")
    if each:
        made = make([_subject(one, dataset, len(each) == 1) for one in each], image, _show)
    else:
        made = collect("data", of_data(dataset or Dataset(), all_may_train=True), _show)
    if not in_a_notebook():
        print(f"{made}\nIts `.save(folder)` writes the figures as files.")
    return Shown(**vars(made))


def _subject(one: object, dataset: Dataset | None, alone: bool) -> Subject:
    if isinstance(one, nn.Module):
        try:
            return of_model(one, dataset)
        except UserError as error:
            advice = "" if dataset else " If it is not for digits, give its `data=`, or its watch."
            raise UserError(f"{error}{advice}") from None
    if isinstance(one, Watch):
        return _watched(one, alone)
    if not isinstance(one, str):
        raise UserError(f"Give a model, a watch or a run's name, not {one!r:.60}.")
    subject = of_run(Shelf().find(one), alone)
    if dataset and dataset.sources.keys() != subject.run.data.keys():
        raise UserError(f"{one} is reported on the data that it learnt from. Leave `data` out.")
    return subject


def _watched(watch: Watch, alone: bool) -> Subject:
    seen = next(reversed(watch.seen.values()), None)
    if not (seen and seen.record):
        raise UserError("That watch has seen no training. Report it after its `with` block.")
    subject = Subject(seen.name, unsaved(seen.name, classes=(), **seen.record))
    if folder := Shelf().with_id(watch.run_id):  # its name may be another run's by now
        subject = of_run(folder, alone)
    return replace(subject, seen=pictures(seen, SHOWN, subject.run.classes) if alone else {})


def _dataset(data: object) -> Dataset:
    names = data if isinstance(data, list | tuple) else [data]
    if not names or not all(isinstance(name, str | Path) for name in names):
        raise UserError('Give `data` by its name or path, such as "fashion" or "letters/".')
    return their_data.load([str(name) for name in names])


def _show(part: Part) -> None:
    if not in_a_notebook():
        return
    from IPython.display import display

    name, content = part
    if isinstance(content, Figure):
        show(content)
    elif isinstance(content, str):
        print(content)
    elif name not in DRAWN and "run" not in content:  # several runs' epochs would fill pages
        looks: dict[str, Any] = {"index": False, "na_rep": "", "max_rows": MAX_ROWS}
        with pd.option_context("display.html.use_mathjax", False):  # a class may be called "$"
            page = content.to_html(float_format="{:.4g}".format, **looks)
        display({"text/html": page, "text/plain": content.to_string(**looks)}, raw=True)
