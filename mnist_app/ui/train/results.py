"""The run's side of the Train tab: its name and score, its tabs, and what can be done with it."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from mnist_app.runs import store
from mnist_app.sharing.formats import FORMATS
from mnist_app.ui.components.curves import Curves
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train import actions, pictures, summary
from mnist_app.ui.train.details import detail_tabs
from mnist_app.ui.train.form import chooser
from mnist_app.ui.train.pulse import shown_to
from mnist_app.ui.train.wiring import button, download, html, script

FEED = "(show) => mnistTrain.then((train) => train.onCurves(show))"
SHOW_CLICKED_RUN = """element.addEventListener("click", async ({ target }) => {
    if (target.value) (await mnistTrain).reveal([target.value]);
});"""
TO_DRAW = "({ name, id }) => app.trigger('draw', id ? `${name}/${id}` : name)"
ASK_FIRST = "(about) => [confirm(`Delete ${about.name} for good?`) && about]"


class Results:
    """A button sends `about` or `everyone` with its press, so it acts on what is on the screen."""

    def __init__(self, page: Page):
        self.page = page
        self.about = slot()  # the name and id of the one run that is shown, or None
        self.everyone = slot()  # under "runs", the same for each that is shown
        with gr.Row(elem_id="run-top"):
            self.heading = html("run-heading", min_width=200)
            self.chosen = chooser(
                "Show or compare runs", multiselect=True, container=False, elem_id="shown-runs"
            )
        with gr.Tabs():
            with gr.Tab("Curves", id="curves") as tab:
                page.on(tab.select, None, js=script("openedTab", "curves"))
                Curves(feed=FEED)
                self.differences = html("differences", js_on_load=SHOW_CLICKED_RUN)
                self.summary = html("summary")
                with gr.Column(visible=False, elem_id="comparison") as self.comparison:
                    self._for_several_runs()
            detail_tabs(page)
        with gr.Column(visible=False, elem_id="uses") as self.uses:
            self._for_one_run()

        outputs = [self.about, self.everyone, self.heading, self.chosen, self.summary]
        outputs += [self.comparison, self.differences]
        outputs += [self.uses, self.advice, self.delete, self.with_examples]
        shown = page.on(page.shell.shown, self.show, [slot()], outputs, script("view"))
        page.on(shown.success, None, [self.everyone], js=script("onShown"))
        # Not `input`, which Gradio leaves out when the box is cleared.
        page.on(self.chosen.change, None, [self.chosen], js=script("choose"))
        page.on(page.shell.chosen, None, [], [self.chosen], script("chosen"))
        page.on(page.shell.show, None, js=script("revealById"))

    def show(self, caller: Caller, view: Any) -> dict[Any, Any]:
        """The runs that the browser has chosen or, if there are none, the latest training."""
        shelf, shown = caller.access.shelf, shown_to(caller.site, caller.access, view["shown"])
        name, run = shown.only, shown.runs.get(shown.only)
        has_examples = bool(run and store.has_own_data(run))
        about = {"name": name, "id": run and run.id, "examples": has_examples}
        everyone = [{"name": name, "id": run.id} for name, run in shown.runs.items()]
        return {
            self.about: about if name else None,
            self.everyone: {"runs": everyone, "isFinished": len(everyone) == len(shown.names)},
            self.heading: summary.heading(shown),
            self.chosen: gr.update(choices=list(shelf.folders())),
            self.summary: summary.remarks(shown, caller.site),
            self.comparison: gr.update(visible=len(shown.runs) > 1),
            self.differences: summary.comparison(shown),
            self.uses: gr.update(visible=bool(name)),
            self.advice: gr.update(visible=bool(run and any(d.settings for d in run.diagnoses))),
            self.delete: gr.update(visible=bool(name) and shelf.find(name).parent == shelf.home),
            self.with_examples: gr.update(visible=has_examples),
        }

    def _for_one_run(self) -> None:
        page = self.page
        with gr.Row():
            draw = button("Draw with this model", variant="primary", min_width=150)
            self.advice = button("Try that", visible=False, min_width=70)
            use = button("Use these settings", min_width=130)
            self._report_button()
        with gr.Row(equal_height=True):
            formats = [(entry.label, kind) for kind, entry in FORMATS.items()]
            kind = chooser("Export as", choices=formats, container=False, scale=2)
            export, self.delete = button("Export", min_width=70), button("Delete", min_width=70)
        self.with_examples = gr.Checkbox(label="Export my examples too", container=False)

        page.on(draw.click, None, [self.about], js=TO_DRAW)
        self._fills_the_form(use, actions.use_settings)
        self._fills_the_form(self.advice, actions.try_advice)
        choices = [self.about, kind, self.with_examples]
        download(page, export, actions.export, choices, busy="Exporting…")
        deleted = page.on(
            self.delete.click, actions.delete, [self.about], js=ASK_FIRST, trigger_mode="once"
        )
        page.on(deleted.success, None, js=script("poll"))
        # The tick was for the run before.
        page.on(page.shell.another, None, [], [self.with_examples], "() => false")

    def _for_several_runs(self) -> None:
        page = self.page
        plot = html("series-plot")
        with gr.Row():
            self._report_button()
            as_csv = button("Download the comparison as CSV", min_width=220)
        download(page, as_csv, actions.comparison_csv, [self.everyone])
        page.on(page.shell.another, None, [], [plot], "() => ''")
        page.on(page.shell.compared, pictures.series_plot, [self.everyone], [plot])

    def _report_button(self) -> None:
        control = button("Download the report", min_width=150)
        download(self.page, control, actions.report, [self.everyone], busy="Drawing it…")

    def _fills_the_form(self, control: gr.Button, handler: Callable[..., Any]) -> None:
        wanted = slot()
        asked = self.page.on_press(control, handler, [self.about], [wanted])
        self.page.on(asked.success, None, [wanted], js="(wanted) => app.trigger('setup', wanted)")
