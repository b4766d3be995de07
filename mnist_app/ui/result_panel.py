"""One run's result: its scores, and what can be done with it."""

from html import escape
from typing import Any

import gradio as gr

from mnist_app.errors import UserError
from mnist_app.runs.record import Run
from mnist_app.server import markup, train_views
from mnist_app.server.downloads import KEEP_MINUTES
from mnist_app.server.routes import PREFIX
from mnist_app.server.site import Site
from mnist_app.sharing.formats import FORMATS
from mnist_app.ui.events import QUIET, panel, toast_errors


class ResultPanel:
    def __init__(self, site: Site, token: gr.Textbox):
        self.site = site
        self.name = gr.Textbox(visible=False, label="run")
        with gr.Row(visible=False) as self.actions:
            with gr.Column(min_width=280):
                self.accuracy = panel(elem_id="test-accuracy")
                self.link = panel()
            with gr.Column(min_width=280):
                self.draw = gr.Button("Draw with this model", variant="primary")
                with gr.Row(equal_height=True):
                    choices = [(entry.label, kind) for kind, entry in FORMATS.items()]
                    kind = gr.Dropdown(
                        choices, label="Export as", container=False, filterable=False
                    )
                    export = gr.Button("Export", scale=0, min_width=100)
        waiting = export.click(lambda: markup.note("Exporting…"), None, self.link, **QUIET)
        waiting.then(self.export, [token, self.name, kind], self.link, concurrency_limit=1, **QUIET)

    def add_report(self) -> None:
        self.report = panel()
        self.outputs = [self.name, self.actions, self.accuracy, self.link, self.report]

    def show(self, name: str, run: Run | None) -> dict[Any, Any]:
        return {
            self.name: name,
            self.actions: gr.Row(visible=run is not None),
            self.accuracy: train_views.test_accuracy(run) if run else "",
            self.link: markup.note(run.recipe.summary()) if run else "",
            self.report: train_views.report(run) if run else "",
        }

    def export(self, token: object, name: object, kind: object) -> str:
        with toast_errors(self.site):
            folder = self.site.shelf(token).find(name)
        if not isinstance(kind, str) or kind not in FORMATS:
            return markup.notice("error", "Choose a format.")
        try:
            key = self.site.downloads.export(folder, kind, owner=str(token))
        except UserError as error:
            return markup.notice("error", self.site.wording(error))
        text = escape(f"Download {folder.name}-{kind}.zip")
        link = f'<a href=".{PREFIX}/download/{key}" download>{text}</a>'
        return link + markup.note(f"The link works for {KEEP_MINUTES} minutes.")
