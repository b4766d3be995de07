"""The loss and accuracy plots, as Plotly figures."""

from collections.abc import Mapping
from html import escape
from typing import Any

from mnist_app.runs.record import Curves, Point

Figure = dict[str, Any]
GREY, ACCENT = "#7f8ba0", "#6366f1"
COLOURS = [ACCENT, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
# So that colour is not the only sign:
SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x", "star"]
UNEVEN = 4  # if one run is this many times as long as another, epochs go on a log axis
MEASURES = ("loss", "accuracy")


def one_run(curves: Curves, epochs: float = 1) -> list[Figure]:
    return [
        _figure(
            measure,
            [
                _line(curves.training, measure, "training", GREY),
                _line(curves.validation, measure, "validation", ACCENT, "circle"),
            ],
            {"range": [0, epochs * 1.02]},
        )
        for measure in MEASURES
    ]


def several_runs(runs: Mapping[str, Curves]) -> list[Figure]:
    lengths = [curves.training[-1].epoch for curves in runs.values() if curves.training]
    is_uneven = lengths and max(lengths) > UNEVEN * min(lengths)

    def lines(measure: str) -> list[Figure]:
        traces = []
        for (name, curves), colour, symbol in zip(runs.items(), COLOURS, SYMBOLS, strict=False):
            faint = {"opacity": 0.4, "showlegend": False} if curves.validation else {}
            # A log axis has no 0, and the line from there would look flat.
            validation = [point for point in curves.validation if point.epoch or not is_uneven]
            traces.append(_line(curves.training, measure, name, colour) | faint)
            traces.append(_line(validation, measure, name, colour, symbol))
        return traces

    x_axis = (
        {"type": "log", "dtick": 1, "tickformat": "~g"} if is_uneven else {"rangemode": "tozero"}
    )
    return [_figure(measure, lines(measure), x_axis) for measure in MEASURES]


def _line(
    points: list[Point], measure: str, name: str, colour: str, symbol: str | None = None
) -> Figure:
    return {
        "x": [point.epoch for point in points],
        "y": [getattr(point, measure) for point in points],
        "name": escape(name, quote=False),  # Plotly reads tags
        "legendgroup": name,
        "mode": "lines+markers" if symbol else "lines",
        "line": {"color": colour, "width": 2 if symbol else 1.3},
        "marker": {"symbol": symbol, "size": 6},
    }


def _figure(measure: str, traces: list[Figure], x_axis: Figure) -> Figure:
    values = [y for trace in traces for y in trace["y"]]
    y_axis: Figure
    if measure == "loss":
        spread = max(values, default=1) / max(min(values, default=0.01), 1e-9)
        ticks = None if spread < 5 or spread > 1e5 else "D2" if spread < 300 else 1  # D2: 1, 2, 5
        y_axis = {"type": "log", "tickformat": ".3~g", "dtick": ticks}
        y_axis |= {} if values else {"range": [-1.7, 0.5]}
    else:
        # The first moments of guessing would squash the part worth looking at.
        late = [y for trace in traces for y in trace["y"][len(trace["y"]) // 4 :]]
        y_axis = {"tickformat": ".1~%", "range": [max(0, 2 * min(late, default=0) - 1.02), 1.005]}
    layout = {
        "title": {"text": measure.capitalize(), "x": 0.03, "font": {"size": 15, "weight": 600}},
        "margin": {"l": 52, "r": 12, "t": 34, "b": 64},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 0,
            "yref": "container",
            "yanchor": "bottom",
            "tracegroupgap": 0,
        },
        "showlegend": True,
        "xaxis": {"title": {"text": "epoch", "standoff": 4}, "automargin": True, **x_axis},
        "yaxis": y_axis,
    }
    return {"data": traces, "layout": layout}
