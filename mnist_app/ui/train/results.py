"""What is shown of finished runs. Every panel names its run."""

from typing import Any

import gradio as gr
from markupsafe import Markup

from mnist_app.runs import store, wording
from mnist_app.runs.record import Run
from mnist_app.sharing.formats import FORMATS
from mnist_app.training import figures
from mnist_app.ui.components.report import Report
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train import actions, tables
from mnist_app.ui.train.editor import notice
from mnist_app.ui.train.form import chooser
from mnist_app.ui.train.pulse import Shown, shown_to
from mnist_app.ui.train.setups import MAX_SHOWN
from mnist_app.ui.train.wiring import button, html, script, section

HEALTH = (
    "Each strip runs from the first step to the latest. Gradients and updates are on a log scale "
    "from 1e-8 to 1, beside their median. An update is one step’s change as a share of the "
    "weights’ size; about 1e-3 to 1e-2 is usual."
)


class Results:
    def __init__(self, page: Page):
        """Makes the panel beside the curves. `sections` makes the rest."""
        self.page, self.about, self.reply = page, slot(), slot()
        self.summary = html("summary")
        with gr.Column(visible=False, elem_id="uses") as self.uses:
            with gr.Row():
                self.draw = button("Draw with this model", variant="primary")
                self.advice = button("Try that", visible=False)
                self.use = button("Use these settings")
            with gr.Row():
                formats = [(entry.label, kind) for kind, entry in FORMATS.items()]
                self.format = chooser("Export as", choices=formats, container=False, scale=2)
                self.export = button("Export", min_width=70)
                self.delete = button("Delete", min_width=70)
            self.with_examples = gr.Checkbox(label="Export my examples too", container=False)
        label = f"Show or compare runs (up to {MAX_SHOWN})"
        self.chosen = chooser(label, multiselect=True, elem_id="shown-runs")

    def sections(self) -> None:
        page = self.page
        with gr.Column(visible=False, elem_id="comparison") as self.comparison:
            with gr.Row():
                self.differences = _table("differences")
                self.diff = gr.Code(label="How their sources differ", max_lines=16, elem_id="diff")
            compared_csv = button("Download the comparison as CSV")
        with section(page, "health", "Layer health"):
            self.health = _table("health-table")
            gr.Markdown(HEALTH)
        with section(page, "report", "Test report"):
            self.report = Report(None, elem_id="report")
            self.classes = _table("classes-table", show_label=True)
            classes_csv = button("Download each class as CSV")
        with section(page, "runs", "Runs"):
            self.runs = self.clickable_table("runs-table", "Click a run to show it")
            runs_csv = button("Download all runs as CSV")

        view, shell, about, reply = slot(), page.shell, [self.about], [self.reply]
        panel = [self.about, self.summary, self.uses, self.advice, self.delete, self.with_examples]
        panel += [self.chosen, self.comparison, self.differences, self.diff]
        page.on(shell.shown, self.show, [view], panel, script("view"))
        details = [self.health, self.report, self.classes, self.runs]
        page.on(shell.details, self.show_details, [view], details, script("view"))

        page.on([self.chosen.input], None, [self.chosen], js=script("show"))
        page.on(shell.chosen, None, [], [self.chosen], script("chosen"))
        page.on(self.draw.click, None, about, js="(about) => app.trigger('draw', about.name)")
        for control, handler in (
            (self.use, actions.use_settings),
            (self.advice, actions.try_advice),
        ):
            asked = page.on(control.click, handler, about, reply, trigger_mode="once")
            page.on(asked.success, None, reply, js="(wanted) => app.trigger('setup', wanted)")
        sure = "(about) => [confirm(`Delete ${about.name} for good?`) && about]"
        deleted = page.on(self.delete.click, actions.delete, about, js=sure, trigger_mode="once")
        page.on(deleted.then, None, js=script("poll"))

        choices = [self.about, self.format, self.with_examples]
        page.busy(self.export, "Exporting…", self.download(self.export, actions.export, choices))
        self.download(classes_csv, actions.classes_csv, about)
        self.download(compared_csv, actions.runs_csv, [self.chosen], "(runs) => [runs ?? []]")
        self.download(runs_csv, actions.runs_csv, [self.chosen], "() => [null]")

    def show(self, caller: Caller, view: Any) -> dict[Any, Any]:
        shelf, chosen = caller.access.shelf, view["shown"]
        shown = shown_to(caller.site, caller.access, chosen)
        names = [*shown.runs, *shown.damaged]
        name = names[0] if len(names) == 1 and len(shown.curves) < 2 else ""
        run, is_comparison = shown.runs.get(name), len(shown.runs) > 1
        said = _one(name, run, caller) if run else _several(shown)
        if left_out := ", ".join(map(str, chosen[MAX_SHOWN:])):
            said.insert(0, notice(f"{MAX_SHOWN} runs fit on the plot. Left out: {left_out}."))
        updates = {
            self.about: {"name": name, "id": run and run.id} if name else None,
            self.summary: "".join(said),
            self.uses: gr.update(visible=bool(name)),
            self.advice: gr.update(visible=bool(run and any(d.settings for d in run.diagnoses))),
            self.delete: gr.update(visible=bool(name) and shelf.find(name).parent == shelf.home),
            self.with_examples: gr.update(visible=bool(run and store.has_own_data(run))),
            self.chosen: gr.update(choices=list(shelf.folders())),
            self.comparison: gr.update(visible=is_comparison),
        }
        if is_comparison:
            updates[self.differences] = tables.cells(tables.differences(shown.runs))
            updates[self.diff] = tables.source_differences([shelf.find(n) for n in shown.runs])
        return updates

    def show_details(self, caller: Caller, view: Any) -> dict[Any, Any]:
        """Only the sections that are open, so that nobody pays for what is not seen."""
        shelf, shown = caller.access.shelf, shown_to(caller.site, caller.access, view["shown"])
        updates: dict[Any, Any] = {self.health: tables.cells(tables.health(shown.health))}
        if "runs" in view["open"]:
            updates[self.runs] = tables.cells(tables.ranking(*shelf.read_all()))
        if "report" in view["open"]:
            updates[self.report] = None
            updates[self.classes] = gr.update(value=[], label="Show one run that has a test score")
            for name, run in shown.runs.items() if len(shown.curves) == 1 else ():
                updates[self.report] = figures.report(shelf.find(name))
                if run.confusion:
                    cells = tables.cells(tables.each_class(run))
                    updates[self.classes] = gr.update(value=cells, label=f"Each class in {name}")
        return updates

    def clickable_table(self, name: str, label: str) -> gr.Dataframe:
        """Its first column names runs."""
        table, run = _table(name, show_label=True, label=label), slot()
        picked = table.select(_clicked_run, None, run, queue=False, api_visibility="private")
        self.page.on(picked.then, None, [run], js=script("reveal"))
        return table

    def download(self, control: gr.Button, handler: Any, inputs: list[Any], *js: str) -> Any:
        file = slot()
        made = self.page.on(control.click, handler, inputs, [file], *js, trigger_mode="once")
        self.page.on(made.success, None, [file], js="app.download")
        return made


def _one(name: str, run: Run, caller: Caller) -> list[str]:
    score = Markup('<p id="test-accuracy"><b>{}</b> {}</p>')
    if run.test_accuracy is None:
        said = [score.format("No test score,", f"as {wording.score_basis(run)}")]
    else:
        said = [score.format(tables.percent(run.test_accuracy), wording.score_basis(run))]
    about = f"{name}: {run.model} on {wording.data(run)}; {wording.training(run)}."
    ending = [run.ending] if run.ending and not (run.diverged or run.in_training) else []
    lines = [notice(text, "muted") for text in (about, *ending, *wording.changes(run))]
    notes = [notice(caller.site.wording(note), "warning", "Note") for note in run.notes]
    return [*said, *_diagnoses(name, run), *lines, *notes]


def _several(shown: Shown) -> list[str]:
    said = [notice(problem, "error") for problem in shown.damaged.values()]
    for name, run in shown.runs.items():
        said += [notice(f"{name}: {wording.score(run)}", "muted"), *_diagnoses(name, run)]
    return said


def _diagnoses(name: str, run: Run) -> list[str]:
    titles = (f"{found.kind.replace('-', ' ').capitalize()} in {name}" for found in run.diagnoses)
    return [notice(d.message, "warning", t) for d, t in zip(run.diagnoses, titles, strict=True)]


def _table(name: str, **options: Any) -> gr.Dataframe:
    return gr.Dataframe(interactive=False, elem_id=name, **{"show_label": False, **options})


def _clicked_run(click: gr.SelectData) -> list[str]:
    return click.row_value[:1]
