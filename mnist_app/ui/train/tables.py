"""Runs as tables. Each is a list of rows, of which the first holds the headings."""

import difflib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from mnist_app.runs import store, wording
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.record import LayerHealth, Run
from mnist_app.source import builder
from mnist_app.training.report import report
from mnist_app.ui.train.setups import as_text

Table = list[list[str]]
RESULTS = ("Validation", "Test", "Diagnosis")
BARS, STRIP_LENGTH = "▁▂▃▄▅▆▇█", 10
DECADES = 8  # below 1, on the height of a gradient's or an update's strip


def facts(run: Run) -> dict[str, str]:
    design = {title: run.origin.get(f"build.{name}") for name, title in builder.TITLES.items()}
    ended = "not yet" if run.in_training else "early" if run.stopped else "as planned"
    return {
        "Model": run.model,
        **{title: text for title, text in design.items() if text is not None},
        **run.arguments,
        "Parameters": str(run.parameters),
        "Data": wording.data(run),
        "Classes": str(len(run.classes)),
        "Started from": run.parent or run.imported or "random weights",
        **{SETTINGS[name].title: as_text(value) for name, value in run.recipe or ()},
        **({"Loop": wording.training(run)} if run.watched else {}),
        "Ended": ended,
        "Seconds": f"{run.train_seconds:.1f}",
        "Validation": percent(_validation(run)),
        "Test": percent(run.test_accuracy),
        "Diagnosis": ", ".join(found.kind.replace("-", " ") for found in run.diagnoses),
    }


def ranking(runs: Mapping[str, Run], damaged: Mapping[str, str]) -> Table:
    """By validation accuracy: choosing by test accuracy would make that figure flattering."""
    rows = [["Run", "Validation", "Test", "Model", "Parameters", "Data", "Training"]]
    for name in sorted(runs, key=lambda name: -(_validation(runs[name]) or 0)):
        known = facts(runs[name])
        rows.append(
            [name, *(known[title] for title in rows[0][1:-1]), wording.training(runs[name])]
        )
    return rows + [[name, *[""] * 5, problem] for name, problem in damaged.items()]


def everything(runs: Mapping[str, Run], first: Mapping[str, dict[str, str]] = {}) -> Table:
    """The columns in `first` lead. Otherwise the results come last."""
    each = {name: first.get(name, {}) | facts(run) for name, run in runs.items()}
    found = dict.fromkeys(title for one in each.values() for title in one)
    leading = (title for one in first.values() for title in one)
    titles = dict.fromkeys([*leading, *sorted(found, key=RESULTS.__contains__)])
    rows = ([name, *(one.get(title, "") for title in titles)] for name, one in each.items())
    return [["Run", *titles], *rows]


def differences(runs: Mapping[str, Run]) -> Table:
    """A column for each run, and a row for each fact in which they differ, and each result."""
    names, *rows = map(list, zip(*everything(runs), strict=True))
    differing = (row for row in rows if len(set(row[1:])) > 1 or (row[0] in RESULTS and row[1]))
    return [["What differs", *names[1:]], *differing]


def source(folder: Path) -> str:
    return "\n".join(store.blueprint_of(folder).files.values())


def source_differences(folders: Sequence[Path]) -> str:
    """How the source of each run differs from the first one's."""
    first, *others = ((folder.name, source(folder).splitlines()) for folder in folders)
    diffs = (difflib.unified_diff(first[1], b, first[0], name, lineterm="") for name, b in others)
    return "\n".join(line for diff in diffs for line in diff) or "Their sources are the same."


def each_class(run: Run) -> Table:
    rows = [[name, *(f"{x:.3f}" for x in rates), str(count)] for name, *rates, count in report(run)]
    return [["Class", "Precision", "Recall", "F1", "Images"], *rows]


def health(runs: Mapping[str, list[LayerHealth]]) -> Table:
    rows = [["Run", "Layer", "Gradient", "Update", "Dead or saturated"]]
    for name, layers in runs.items():
        for layer in (layer for layer in layers if layer.vitals):
            _, gradients, updates, idle = zip(*layer.vitals, strict=True)
            sizes = (
                f"{_strip([_logarithmic(x) for x in values])} {median(values):.0e}"
                for values in (gradients, updates)
            )
            dead = f"{_strip(idle)} {idle[-1]:.0%}" if layer.activation else ""
            rows.append([name, layer.name, *sizes, dead])
    return rows


def cells(table: Table) -> dict[str, object]:
    """For a `gr.Dataframe`."""
    return {"headers": table[0], "data": table[1:]}


def as_csv(table: Table) -> str:
    from mnist_app.figures import paper  # it imports Matplotlib, which is slow

    return paper.as_csv(table)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.2%}"


def _validation(run: Run) -> float | None:
    return None if run.trained_elsewhere else run.validation_accuracy


def _logarithmic(size: float) -> float:
    return 1 + math.log10(min(max(size, 10**-DECADES), 1)) / DECADES


def _strip(heights: Sequence[float]) -> str:
    every = math.ceil(len(heights) / STRIP_LENGTH)
    return "".join(BARS[round(height * (len(BARS) - 1))] for height in heights[::every])
