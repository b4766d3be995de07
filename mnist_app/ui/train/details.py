"""The run's other tabs: its test report, layer health and source, and the list of runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from mnist_app.training import figures
from mnist_app.ui.components.report import Report
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train import actions, tables
from mnist_app.ui.train.pulse import shown_to
from mnist_app.ui.train.wiring import button, download, script

HEALTH = (
    "Each strip runs from the first step to the latest. Gradients and updates are on a log scale "
    "from 1e-8 to 1, beside their median. An update is one step’s change as a share of the "
    "weights’ size; about 1e-3 to 1e-2 is usual."
)
TO_THE_PAD = "async (mistake) => (await mnistApp).trigger('image', mistake)"


def detail_tabs(page: Page) -> None:
    with _tab(page, "report", "Test report"):
        view, clicked = slot(), slot()  # gr.Tabs can hold nothing but tabs
        report = Report(None, on_mistake=TO_THE_PAD, elem_id="report")
        classes = _table("classes-table", show_label=True)
    with _tab(page, "health", "Layer health"):
        health = _table("health-table", label="It is measured in training. Train a run to see it.")
        gr.Markdown(HEALTH)
    with _tab(page, "source", "Source"):
        source = gr.Code(language="python", max_lines=26, buttons=["copy"], elem_id="run-source")
    with _tab(page, "runs", "Runs"):
        runs = _table("runs-table", show_label=True, label="Click a run to show it")
        download(page, button("Download all runs as CSV"), actions.runs_csv)

    def show_details(caller: Caller, view: Any) -> dict[Any, Any]:
        """Only the tab that is open, so that nobody pays for what is not seen."""
        shelf, shown = caller.access.shelf, shown_to(caller.site, caller.access, view["shown"])
        folders = [shelf.find(name) for name in shown.runs]
        if "runs" in view["open"]:
            return {runs: tables.cells(tables.ranking(*shelf.read_all()))}
        if "source" in view["open"] and len(folders) > 1:
            differences = tables.source_differences(folders)
            return {source: gr.update(value=differences, label="How their sources differ")}
        if "source" in view["open"]:
            text = tables.source(folders[0]) if folders else ""
            label = f"As {folders[0].name} was trained" if folders else "No finished run is shown"
            return {source: gr.update(value=text, label=label)}
        if "report" in view["open"]:
            run = shown.runs.get(shown.only)
            cells = tables.cells(tables.each_class(run)) if run and run.confusion else None
            label = f"Each class in {shown.only}"
            return {
                report: figures.report(folders[0]) if run else None,
                classes: gr.update(value=cells, label=label, visible=bool(cells)),
            }
        rows = tables.health(shown.health)
        return {health: gr.update(value=tables.cells(rows), show_label=len(rows) == 1)}

    outputs = [report, classes, health, source, runs]
    page.on(page.shell.details, show_details, [view], outputs, script("view"))
    picked = runs.select(_clicked_run, None, clicked, queue=False, api_visibility="private")
    page.on(picked.success, None, [clicked], js=script("reveal"))


@contextmanager
def _tab(page: Page, name: str, title: str) -> Iterator[None]:
    with gr.Tab(title, id=name) as tab:
        yield
    page.on(tab.select, None, js=script("openedTab", name))


def _table(name: str, **options: Any) -> gr.Dataframe:
    return gr.Dataframe(interactive=False, elem_id=name, **{"show_label": False, **options})


def _clicked_run(click: gr.SelectData) -> list[str]:
    return click.row_value[:1]
