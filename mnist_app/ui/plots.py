"""Loss and accuracy curves as Plotly figures.

Gradio ships Plotly's JavaScript, and a figure is plain JSON, so the Python package is not needed.
"""

import json
from html import escape
from typing import Any, Literal

from gradio.components.plot import PlotData

from mnist_app.runs.record import Curves, Point

Measure = Literal["loss", "accuracy"]
GREY = "#7f8ba0"  # readable on the light and the dark theme
ACCENT = "#6366f1"
COLOURS = [ACCENT, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x"]  # so that colour is not the only sign

# Given a new figure, gr.Plot draws it twice and rebuilds itself in between. During training that
# takes too much of a small machine, so the page gets a `frame` and hands it to Plotly directly.
REDRAW = """(frame) => {
    requestAnimationFrame(() => ["loss", "accuracy"].forEach((name, index) => {
        const plot = document.querySelector(`#${name}-plot .js-plotly-plot`);
        if (!frame || !plot?.offsetParent) return;
        Plotly.react(plot, JSON.parse(frame)[index]);
        Plotly.Plots.resize(plot);
    }));
}"""


def frame(figures: list[PlotData]) -> str:
    return f"[{','.join(figure.plot for figure in figures)}]"


def one_run(curves: Curves, epochs: int = 1) -> list[PlotData]:
    return [
        _figure(
            measure,
            [
                _line(curves.training, measure, "training", GREY),
                _line(curves.validation, measure, "validation", ACCENT, "circle"),
            ],
            epochs,
        )
        for measure in ("loss", "accuracy")
    ]


def several_runs(runs: dict[str, Curves]) -> list[PlotData]:
    def lines(measure: Measure) -> list[dict[str, Any]]:
        traces = []
        for index, (name, curves) in enumerate(runs.items()):
            colour, symbol = COLOURS[index % len(COLOURS)], SYMBOLS[index % len(SYMBOLS)]
            faint = {"opacity": 0.35, "showlegend": False, "legendgroup": name}
            traces.append(_line(curves.training, measure, name, colour) | faint)
            traces.append(
                _line(curves.validation, measure, name, colour, symbol) | {"legendgroup": name}
            )
        return traces

    epochs = max((curves.validation[-1].epoch for curves in runs.values()), default=1)
    return [_figure(measure, lines(measure), epochs) for measure in ("loss", "accuracy")]


def _line(
    points: list[Point], measure: Measure, name: str, colour: str, symbol: str | None = None
) -> dict[str, Any]:
    return {
        "x": [point.epoch for point in points],
        "y": [getattr(point, measure) for point in points],
        "name": escape(name),
        "mode": "lines+markers" if symbol else "lines",
        "line": {"color": colour, "width": 2 if symbol else 1.3},
        "marker": {"symbol": symbol, "size": 6},
    }


def _figure(measure: Measure, traces: list[dict[str, Any]], epochs: float) -> PlotData:
    axis = {"gridcolor": "#7f8ba033", "zeroline": False, "fixedrange": True, "automargin": False}
    y_axis: dict[str, Any]
    if measure == "loss":
        losses = [y for t in traces for y in t["y"]]
        is_wide = max(losses, default=1) > 5 * min(losses, default=0)  # then ticks at 1, 2 and 5
        y_axis = {"type": "log", "tickformat": "~g", "dtick": "D2" if is_wide else None}
        empty_range: list[float] = [-1.7, 0.5]
    else:
        # The first moments of guessing would squash the part worth looking at.
        late = [y for t in traces for y in t["y"][len(t["y"]) // 4 :]]
        y_axis = {"tickformat": ".1~%", "range": [max(0, 2 * min(late, default=0) - 1.02), 1.003]}
        empty_range = [0, 1.003]
    if not any(trace["y"] for trace in traces):
        y_axis["range"] = empty_range
    layout = {
        "height": 320,
        "margin": {"l": 48, "r": 12, "t": 34, "b": 64},
        "title": {"text": measure.capitalize(), "x": 0.03, "font": {"size": 15, "weight": 600}},
        "font": {"color": GREY, "family": "system-ui, sans-serif"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "legend": {"orientation": "h", "x": 0, "y": -0.2},
        "xaxis": {**axis, "title": {"text": "epoch", "standoff": 4}, "range": [0, epochs * 1.02]},
        "yaxis": {**axis, **y_axis},
    }
    figure = {
        "data": traces,
        "layout": layout,
        "config": {"displayModeBar": False, "responsive": True},
    }
    return PlotData(type="plotly", plot=json.dumps(figure))
