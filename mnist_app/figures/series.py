"""Several runs: their curves together, and their error against the setting that differs."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mnist_app.figures.learning import SPLITS, as_array, loss_and_accuracy, scale_y, suits_log
from mnist_app.figures.paper import BESIDE, COLOURS, plain, sheet, style
from mnist_app.runs import wording
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.record import Run
from mnist_app.source import builder

RUN, SEED, AMOUNT = "Run", SETTINGS["seed"].title, SETTINGS["train_size"].title
ERRORS = ["training_error", "validation_error", "test_error"]
MAX_LEGEND = 16  # entries


def run_table(runs: Mapping[str, Run]) -> pd.DataFrame:
    """A row for each run: the settings in which they differ, and its errors."""
    table = pd.DataFrame([{RUN: name, **_settings(run)} for name, run in runs.items()])
    table = table.loc[:, (table.nunique(dropna=False) > 1) | (table.columns == RUN)].copy()
    for title in table.columns[table.isna().any()]:
        table[title] = ["unknown" if pd.isna(value) else _text(value) for value in table[title]]
    table[ERRORS] = 1 - np.array([_accuracies(run) for run in runs.values()], dtype=float)
    return table


def setting_table(runs: Mapping[str, Run]) -> pd.DataFrame:
    """A row for each setting: the mean error of its seeds, and their standard deviation."""
    table = run_table(runs)
    groups = table.groupby(_varied(table) or (lambda row: "all"), sort=False)
    summary = groups.size().to_frame("runs")
    for error in ERRORS:
        summary[error], summary[f"{error}_std"] = groups[error].mean(), groups[error].std()
    return summary.dropna(axis="columns", how="all").reset_index(drop=not _varied(table))


def against_setting(runs: Mapping[str, Run]) -> Figure | None:
    """None if fewer than two of the runs have a score. This executes none of their source."""
    table = run_table(runs)
    # Choosing a setting by its test error would make that figure flattering.
    held_out = max(ERRORS[1:], key=lambda error: table[error].count())
    if table[held_out].count() < 2:
        return None
    varied, summary = _varied(table), setting_table(runs)
    x, others = varied[0] if varied else SEED, varied[1:]
    if not varied:
        summary[SEED] = f"{len(table)} seeds"
    lines = list(summary.groupby(others, sort=False)) if others else [((), summary)]
    errors = [error for error in (ERRORS[0], held_out) if error in summary]

    title = f"Error against {x[0].lower()}{x[1:]}" if varied else "Error of different seeds"
    figure = sheet(title, 4.2, 10 if others else 8)
    panels = figure.subplots(1, len(errors) if others else 1, sharey=True, squeeze=False)[0]
    for side, error in enumerate(errors):
        axes, split = panels[side if others else 0], error.removesuffix("_error")
        places = _place_settings(axes, summary[x])
        for number, (values, rows) in enumerate(lines):
            rows = rows.assign(place=rows[x].map(places)).sort_values("place")
            label = plain(", ".join(map(_text, values)), 30) if others else split
            looks = style(number if others else side) | {"label": label, "capsize": 4}
            line = SPLITS[split] if _is_number(summary[x]) or others else "none"
            axes.errorbar(rows["place"], rows[error], rows.get(f"{error}_std"), ls=line, **looks)
        axes.set_title(split.title() if others else "", fontsize=10)
        axes.set_xlabel(plain(x + _moving_with(table, varied), 90 // len(panels)))
        axes.grid(alpha=0.3)

    spread = ": mean and standard deviation" if summary["runs"].max() > 1 else ""
    panels[0].set_ylabel(f"Error{spread}")
    scale_y(panels[0], summary[errors].to_numpy().ravel(), lambda share: f"{share * 100:.3g}%")
    if panels[0].get_yscale() == "linear":
        panels[0].set_ylim(bottom=0)
    handles = panels[-1].containers[:MAX_LEGEND]
    heading = plain(", ".join(others), 30)
    panels[-1].legend(handles, [one.get_label() for one in handles], title=heading, **BESIDE)
    return figure


def curves(runs: Mapping[str, Run]) -> Figure:
    """A colour for each run, or if they are many, for each value of the setting."""
    table = run_table(runs)
    is_few = len(runs) <= len(COLOURS)
    by = RUN if is_few else (_varied(table) or [RUN])[0]
    values = list(dict.fromkeys(table[by]))
    figure, loss, accuracy = loss_and_accuracy(f"{len(runs)} runs, as they learnt", width=10)
    drawn = set()
    for run, value in zip(runs.values(), table[by], strict=True):
        held_out = [split for split in list(SPLITS)[1:] if getattr(run.curves, split)]
        for split in ["training", *held_out] if is_few or not held_out else held_out[:1]:
            epochs, losses, accuracies = as_array(getattr(run.curves, split)).T
            looks = style(values.index(value))
            if len(epochs):
                for axes, y in ((loss, losses), (accuracy, accuracies)):
                    axes.plot(epochs, y, SPLITS[split], lw=1.1, ms=4, markevery=[-1], **looks)
                drawn.add(split)
    scale_y(loss, np.concatenate([[], *(line.get_ydata() for line in loss.lines)]))

    keys = [(_text(value), style(n)) for n, value in enumerate(values[:MAX_LEGEND])]
    keys += [(split, {"color": "gray", "ls": SPLITS[split]}) for split in SPLITS if split in drawn]
    handles, labels = [Line2D([], [], **looks) for _, looks in keys], [plain(k) for k, _ in keys]
    accuracy.legend(handles, labels, title=plain(by), fontsize=8, **BESIDE)
    return figure


def _settings(run: Run) -> dict[str, object]:
    recipe = run.watched.recipe if run.watched else run.recipe
    design = {title: run.origin.get(f"build.{name}") for name, title in builder.TITLES.items()}
    known: dict[str, object] = {SETTINGS[name].title: value for name, value in recipe or ()}
    for title, text in (design | run.arguments).items():
        known[title] = text
        with suppress(TypeError, ValueError):
            known[title] = float(text)  # type: ignore[arg-type]
    start = run.parent or run.imported or "random weights"
    known |= {"Model": run.model, "Data": wording.data(run), "Started from": start}
    known["Parameters"] = run.parameters
    return {k: _text(v) if isinstance(v, bool | tuple) else v for k, v in known.items()}


def _accuracies(run: Run) -> tuple[float | None, ...]:
    """Of the model as it was saved, where that is known, and else of its last epoch."""
    training, validation = run.training_accuracy, run.validation_accuracy
    if run.trained_elsewhere:  # it may have learnt our validation images, but its loop had its own
        validation = run.epochs[-1].validation_accuracy if run.epochs else None
    if training is None and run.epochs:
        training = run.epochs[-1].training_accuracy
    return training, validation, run.test_accuracy


def _varied(table: pd.DataFrame) -> list[str]:
    """The fewest settings that tell the runs apart, but for their seeds. The best x is first."""

    def rank(title: str) -> tuple[bool, ...]:
        return title == "Parameters", title not in ("Model", AMOUNT)  # a cause before its effects

    varied = sorted((t for t in table.columns if t not in (RUN, SEED, *ERRORS)), key=rank)
    kinds = len(table.drop_duplicates(varied)) if varied else 1
    for title in varied[::-1]:
        rest = [other for other in varied if other != title]
        if rest and len(table.drop_duplicates(rest)) == kinds:
            varied = rest
    known = [*varied, SEED] if SEED in table else varied
    if not known or table.duplicated(known).any():  # they differ in a way that was not recorded
        return [RUN]
    return sorted(varied, key=lambda title: (not _is_number(table[title]), -table[title].nunique()))


def _moving_with(table: pd.DataFrame, varied: list[str]) -> str:
    """Other settings that change too may be the true cause."""
    also = [t.lower() for t in table.columns if t not in (RUN, SEED, *ERRORS, *varied)]
    return f" (with {', '.join(also)})" if also and varied != [RUN] else ""


def _place_settings(axes: Axes, values: pd.Series) -> dict[object, float]:
    """Mark the x axis, and give each value's place on it."""
    distinct = list(dict.fromkeys(values))
    places = distinct if _is_number(values) else list(range(len(distinct)))
    if not _is_number(values):
        axes.set_xlim(-0.5, len(distinct) - 0.5)
    elif suits_log(distinct):
        axes.set_xscale("log")
    elif suits_log([value for value in distinct if value]):  # such as 0, 1e-4 and 1e-2
        axes.set_xscale("symlog", linthresh=min(filter(None, distinct)))
    if len(distinct) <= 10 or not _is_number(values):
        labels = [plain(_text(value)) for value in distinct]
        angle, side = (40, "right") if len("".join(labels)) > 28 else (0, "center")
        axes.set_xticks(places, labels, rotation=angle, ha=side)
        axes.set_xticks([], minor=True)
    return dict(zip(distinct, places, strict=True))


def _is_number(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return " + ".join(value) or "none"
    return value if isinstance(value, str) else f"{value:,g}"
