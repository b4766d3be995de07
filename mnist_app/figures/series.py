"""Several runs: their curves together, and their error against the setting that differs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mnist_app.figures.learning import SPLITS, as_array, loss_and_accuracy, scale_y, suits_log
from mnist_app.figures.paper import BESIDE, COLOURS, plain, sheet, style
from mnist_app.runs import wording
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.record import Point, Run
from mnist_app.source import builder

RUN, SEED, AMOUNT = "Run", SETTINGS["seed"].title, SETTINGS["train_size"].title
ERRORS = ["training_error", "validation_error", "test_error"]
LEGEND_ROWS, MAX_LEGEND = 13, 26  # entries
GAP = Point(np.nan, np.nan, np.nan)


def run_table(runs: Mapping[str, Run]) -> pd.DataFrame:
    """A row for each run: the settings in which they differ, and its errors."""
    each = [_settings(run) for run in runs.values()]
    columns: dict[str, Any] = {RUN: list(runs)}
    for title in dict.fromkeys(title for settings in each for title in settings):
        values = [settings.get(title) for settings in each]
        if len(set(values)) > 1:
            are_numbers = all(type(value) in (int, float) for value in values)
            columns[title] = values if are_numbers else list(map(_text, values))
    errors = 1 - np.array([_accuracies(run) for run in runs.values()], dtype=float)
    return pd.DataFrame(columns | dict(zip(ERRORS, errors.T, strict=True)))


def setting_table(table: pd.DataFrame) -> pd.DataFrame:
    """From a `run_table`, a row for each setting: its seeds' mean error and standard deviation."""
    varied = _varied(table)
    groups = table.groupby(varied or (lambda row: "all"), sort=False)[ERRORS]
    parts = [groups.size().rename("runs"), groups.mean(), groups.std().add_suffix("_std")]
    return pd.concat(parts, axis=1).dropna(axis="columns", how="all").reset_index(drop=not varied)


def against_setting(runs: Mapping[str, Run]) -> Figure | None:
    """None if fewer than two of the runs have a score. This executes none of their source."""
    table = run_table(runs)
    # The test error only stands in for a missing one: choosing by it would make it flattering.
    held_out = max(ERRORS[1:], key=lambda error: table[error].count())
    if table[held_out].count() < 2:
        return None
    varied, summary = _varied(table), setting_table(table)
    x, others = varied[0] if varied else SEED, varied[1:]
    if not varied:
        summary[SEED] = f"{len(table)} seeds"
    errors = [error for error in (ERRORS[0], held_out) if error in summary]

    title = f"Error against {x[0].lower()}{x[1:]}" if varied else "Error of different seeds"
    figure = sheet(title, 4.2, 10 if others else 8)
    panels = figure.subplots(1, len(errors) if others else 1, sharey=True, squeeze=False)[0]
    for axes in panels:
        summary["place"] = summary[x].map(_place_settings(axes, summary[x]))
        axes.set_xlabel(plain(x + _moving_with(table, varied), 90 // len(panels)))
        axes.grid(alpha=0.3)
    summary = summary.sort_values("place", kind="stable")
    lines = list(summary.groupby(others, sort=False)) if others else [((), summary)]
    for side, error in enumerate(errors):
        axes, split = panels[side if others else 0], error.removesuffix("_error")
        axes.set_title(split.title() if others else "", fontsize=10, y=1)
        line = SPLITS[split] if _is_number(summary[x]) or others else "none"
        for number, (values, rows) in enumerate(lines):
            label = plain(", ".join(map(_text, values)), 30) if others else split
            looks = style(number if others else side) | {
                "label": label,
                "capsize": 4,
                "clip_on": False,
            }
            axes.errorbar(rows["place"], rows[error], rows.get(f"{error}_std"), ls=line, **looks)

    spread = ": mean and standard deviation" if summary["runs"].max() > 1 else ""
    panels[0].set_ylabel(f"Error{spread}")
    scale_y(panels[0], summary[errors].to_numpy().ravel(), lambda share: f"{share * 100:.3g}%")
    if panels[0].get_yscale() == "linear":
        panels[0].set_ylim(bottom=0)
    _add_legend(figure, panels[-1].containers, ", ".join(others))
    return figure


def curves(runs: Mapping[str, Run]) -> Figure:
    """A colour for each run. If they are many, one for each value of the setting, and one split."""
    table = run_table(runs)
    is_few = len(runs) <= len(COLOURS)
    by = RUN if is_few else (_varied(table) or [RUN])[0]
    numbers = {value: number for number, value in enumerate(dict.fromkeys(table[by]))}
    lines: dict[tuple[int, str], list[Point]] = defaultdict(list)  # alike ones are joined by gaps
    for run, value in zip(runs.values(), table[by], strict=True):
        splits = [split for split in SPLITS if getattr(run.curves, split)]
        for split in splits if is_few else splits[1:2] or splits:
            lines[numbers[value], split] += [*getattr(run.curves, split), GAP]

    figure, loss, accuracy = loss_and_accuracy(f"{len(runs)} runs, as they learnt", width=10)
    for (number, split), points in lines.items():
        epochs, losses, accuracies = as_array(points).T
        ends = np.isnan(np.roll(epochs, -1))
        for axes, y in ((loss, losses), (accuracy, accuracies)):
            axes.plot(epochs, y, SPLITS[split], lw=1.1, ms=4, markevery=ends, **style(number))
    scale_y(loss, np.concatenate([[], *(line.get_ydata() for line in loss.lines)]))

    if suits_log([run.curves.training[-1].epoch for run in runs.values() if run.curves.training]):
        for axes in (loss, accuracy):  # or one long run would squash the others
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")

    keys = [Line2D([], [], label=plain(_text(v)), **style(n)) for v, n in numbers.items()]
    drawn = dict.fromkeys(split for _, split in lines)
    dashes = [Line2D([], [], label=split, color="gray", ls=SPLITS[split]) for split in drawn]
    _add_legend(figure, keys + dashes if is_few else dashes + keys, by)
    return figure


def _add_legend(figure: Figure, handles: Sequence[Any], title: str) -> None:
    """With margins to suit. Matplotlib's own search for them would take as long as all the rest."""
    axes, (width, height) = figure.axes[-1], figure.get_size_inches()
    shown, title = handles[:MAX_LEGEND], plain(title, 30)
    title += f" (and {len(handles) - len(shown)} more)" if handles[MAX_LEGEND:] else ""
    labels, columns = [one.get_label() for one in shown], 1 + (len(shown) > LEGEND_ROWS)
    legend = axes.legend(shown, labels, title=title, ncols=columns, fontsize=8, **BESIDE)
    right = legend.get_window_extent().width / figure.dpi + 0.15  # inches
    slanted = [len(one.get_text()) for one in axes.get_xticklabels() if one.get_rotation()]
    bottom = 0.55 + 0.06 * max(slanted, default=0)
    figure.set_layout_engine(None)
    gap = 0.06 if axes.get_shared_y_axes().joined(axes, figure.axes[0]) else 0.25
    figure.subplots_adjust(0.85 / width, bottom / height, 1 - right / width, 1 - 0.6 / height, gap)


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
    return known


def _accuracies(run: Run) -> tuple[float | None, ...]:
    """Of the model as it was saved, where that is known, and else as its training ended."""
    training, validation = run.training_accuracy, run.validation_accuracy
    if run.trained_elsewhere:  # it may have learnt our validation images, but its loop had its own
        validation = run.epochs[-1].validation_accuracy if run.epochs else None
    if training is None:  # a whole epoch's mean would include its time as a beginner
        points = run.curves.training
        late = [one.accuracy for one in points[len(points) * 9 // 10 :] if one.accuracy is not None]
        training = fmean(late) if late else None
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
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return " + ".join(value) or "none"
    return value if isinstance(value, str) else f"{value:,g}"
