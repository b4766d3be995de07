"""A whole report: which figures and tables it has, in which order, and what it has to leave out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import torch
from matplotlib.figure import Figure

from mnist_app.adopting import live
from mnist_app.data.dataset import Dataset, Split
from mnist_app.data.mnist import to_unit
from mnist_app.errors import UserError
from mnist_app.figures import data, learning, model, result, series
from mnist_app.figures.paper import as_csv, png
from mnist_app.figures.subjects import Subject, of_run
from mnist_app.reading.feature_map import MAX_POINTS, feature_map
from mnist_app.reading.inside import look_inside
from mnist_app.runs import wording
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.record import Run
from mnist_app.training.scoring import logits_of

Part = tuple[str, Figure | pd.DataFrame | str]  # a name, and a figure, a table or a note
FIRST = 10  # test images whose outputs are shown


@dataclass(repr=False)
class Report:
    name: str
    figures: dict[str, Figure] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what is missing, and why

    @property
    def epochs(self) -> pd.DataFrame:
        return self.tables.get("epochs", learning.epoch_table([]))

    def save(self, folder: str | Path) -> list[str]:
        """Write each figure as PNG and each table as CSV, and return the files' names."""
        tables = self.tables | ({"notes": pd.DataFrame({"note": self.notes})} if self.notes else {})
        files = {f"{name}.png": png(figure) for name, figure in self.figures.items()}
        for name, table in tables.items():
            rows = table.astype(object).where(table.notna(), None).itertuples(index=False)
            files[f"{name}.csv"] = as_csv([table.columns, *rows]).encode()
        # Each begins with the run's name, so that two reports in one folder are not mixed up.
        stem, folder = re.sub(r"[^\w-]", "_", self.name), Path(folder).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (folder / f"{stem}-{name}").write_bytes(content)
        except OSError as error:
            raise UserError(f"The report cannot be saved in {folder}: {error.strerror}.") from None
        return [f"{stem}-{name}" for name in files]

    def __repr__(self) -> str:
        return "\n".join([f"A report of {self.name}: {', '.join(self.figures)}.", *self.notes])


def write(runs: Sequence[Path], folder: Path) -> list[str]:
    """The report of some saved runs, as files. For a single run, this executes its source."""
    return of_runs(runs).save(folder)


def of_runs(runs: Sequence[Path]) -> Report:
    return make([of_run(run, alone=len(set(runs)) == 1) for run in dict.fromkeys(runs)])


def make(
    subjects: Sequence[Subject], image: int = 0, show: Callable[[Part], object] = lambda part: None
) -> Report:
    """`show` is given each part as soon as it is ready."""
    if len(subjects) == 1:
        return collect(subjects[0].name, _alone(subjects[0], image), show)
    name = f"{subjects[0].name} to {subjects[-1].name}"
    return collect(name, _compared(subjects), show)


def collect(title: str, parts: Iterator[Part], show: Callable[[Part], object]) -> Report:
    report = Report(title)
    with live.same_random_state():
        for name, part in parts:
            if isinstance(part, Figure):
                report.figures[name] = part
            elif isinstance(part, pd.DataFrame):
                report.tables[name] = part
            else:
                report.notes.append(part)
            show((name, part))
    return report


def of_data(dataset: Dataset, all_may_train: bool) -> Iterator[Part]:
    """A learner's own loop is given our validation images to train on, as torchvision does."""
    dataset.fetch()
    if not dataset.size("train"):
        yield "data", "It came without its examples, so no figure shows its data."
        return
    title = " and ".join(map(wording.data_title, dataset.sources))
    yield "examples", data.examples(dataset, title)
    table = data.count_table(dataset)
    if all_may_train:
        table["training"] += table.pop("validation")
    yield "counts", data.counts(table, title)
    yield "counts", table


def _alone(subject: Subject, image: int) -> Iterator[Part]:
    name, run, dataset, predictor = subject.name, subject.run, subject.dataset, subject.predictor
    if predictor and predictor.warning:
        yield "warning", predictor.warning
    if dataset:
        yield from of_data(dataset, all_may_train=not run.recipe)
        if dataset.size("train") and "batch" not in subject.seen:
            yield from _batch(run, dataset)
    yield from subject.seen.items()
    yield from _history(name, run)
    if not (dataset and predictor and subject.network):
        yield "result", f"{name} is no saved run, so no figure shows its result or its layers."
        return

    yield from _result(name, run)
    split, kind = (dataset.test, "test") if dataset.test else (dataset.train, "training")
    kind += " images" if run.can_be_tested or kind != "test" else " images (perhaps learnt)"
    if first := split[:FIRST]:
        logits = logits_of(predictor.classifier, first.images)
        title = f"What {name} returns for the first {kind}"
        yield "outputs", result.outputs(title, first, logits, run.classes)
        yield "outputs", result.output_table(first, logits, run.classes)
    yield "diagram", model.diagram(subject.network | {"name": name})
    if run.diverged:
        return
    yield from _filters(name, predictor, split, image)
    if split := split[:MAX_POINTS]:
        found = feature_map(predictor.classifier, to_unit(split.images))
        title = f"The last hidden layer of {name}, for {len(split):,} {kind}"
        yield "map", model.feature_map(title, found.points, split.labels, run.classes)


def _batch(run: Run, dataset: Dataset) -> Iterator[Part]:
    if run.recipe:
        yield "batch", data.given(dataset, run.recipe, run.wiring)
        return
    first = dataset.train[: data.SHOWN]
    labels = [run.classes[label] for label in first.labels.tolist()]
    inputs = run.wiring.inputs(to_unit(first.images))[: len(first)]
    yield "batch", data.batch(inputs, labels, "Images as the model gets them, without augmentation")


def _history(name: str, run: Run) -> Iterator[Part]:
    if not run.curves.training:
        yield "epochs", f"{name} was not seen to learn, so it has no epochs and no curves."
        return
    if run.epochs:
        table = learning.epoch_table(run.epochs)
        yield "epochs", table
        yield "epochs", learning.by_epoch(name, table)
    else:
        yield "epochs", f"{name} did not record each epoch's scores. Train it again to get them."
    yield "curves", learning.by_batch(name, run.curves)


def _result(name: str, run: Run) -> Iterator[Part]:
    if run.test_accuracy is None:
        yield "result", f"{name} has {wording.score(run)}. So it has no confusion matrix either."
        return
    yield "classes", result.class_table(run)
    yield "confusion", result.confusion(name, run)
    yield "confusion", result.confusion_table(run)
    if run.mistakes:
        yield "mistakes", result.mistakes(name, run)


def _filters(name: str, predictor: Predictor, split: Split, number: int) -> Iterator[Part]:
    wiring = predictor.classifier.wiring
    if split and number not in range(len(split)):
        raise UserError(f"There is no image {number!r}. Choose one from 0 to {len(split) - 1:,}.")
    image = to_unit(split.images[number]) if split else torch.zeros(1, 28, 28)
    inside = look_inside(predictor, image)
    if inside.filters is None:
        yield "filters", f"The first layer of {name} has no filters that form pictures."
        return
    yield "filters", model.filters(name, inside)
    if split:
        given = wiring.inputs(image[None]).reshape(-1, wiring.side, wiring.side)[0]
        yield "effect", model.effect(f"What those filters make of image {number}", inside, given)


def _compared(subjects: Sequence[Subject]) -> Iterator[Part]:
    runs: dict[str, Run] = {}
    for one in subjects:  # two live models may be of one class
        runs[f"{one.name} ({len(runs) + 1})" if one.name in runs else one.name] = one.run
    table = series.run_table(runs)
    yield "runs", table.dropna(axis="columns", how="all")
    if any(run.curves.training for run in runs.values()):
        yield "curves", series.curves(runs)
    if figure := series.against_setting(runs):
        yield "setting", figure
    if series.SEED in table:
        yield "seeds", series.setting_table(table)
    if names := [name for name, run in runs.items() for _ in run.epochs]:
        epochs = learning.epoch_table([one for run in runs.values() for one in run.epochs])
        epochs.insert(0, "run", names)
        yield "epochs", epochs
    if missing := [name for name, run in runs.items() if not run.epochs]:
        yield "epochs", f"Each epoch's scores were not recorded for {', '.join(missing)}."
    for name, run in runs.items():
        if run.test_accuracy is None:
            yield "result", f"{name} has {wording.score(run)}."
