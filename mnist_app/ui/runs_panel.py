"""The saved runs: a ranked table, overlaid curves, and opening or deleting one."""

from typing import Any

import gradio as gr

from mnist_app.runs import store
from mnist_app.server import markup
from mnist_app.server.site import Site
from mnist_app.ui import plots
from mnist_app.ui.events import QUIET, panel, toast_errors

MOST_OVERLAID = 6


class RunsPanel:
    def __init__(self, site: Site, token: gr.Textbox):
        self.site = site
        with gr.Accordion("Runs", open=False):
            self.table = panel(elem_id="runs-table")
            with gr.Row(equal_height=True):
                self.chosen = gr.Dropdown([], label="Run", container=False, min_width=220)
                self.open = gr.Button("Show result", scale=0, min_width=130)
                ask = gr.Button("Delete…", scale=0, min_width=130)
                confirm = gr.Button(visible=False, variant="stop", scale=0, min_width=240)
            self.overlaid = gr.Dropdown(
                [], multiselect=True, max_choices=MOST_OVERLAID, label="Compare curves"
            )
            with gr.Row(visible=False) as row:
                figures = [gr.Plot(show_label=False, min_width=300) for _ in range(2)]
            key = panel()

        def overlay(token: object, names: object) -> list[Any]:
            with toast_errors(site):
                chosen = names[:MOST_OVERLAID] if isinstance(names, list) else []
                curves = {name: store.read(site.shelf(token).find(name)).curves for name in chosen}
            text = (
                markup.note("Marked lines are validation; faint ones are training.")
                if curves
                else ""
            )
            return [gr.Row(visible=bool(curves)), text, *plots.several_runs(curves)]

        def delete(token: object, name: object) -> None:
            with toast_errors(site):
                site.shelf(token).delete(name)

        self.overlaid.change(
            overlay,
            [token, self.overlaid],
            [row, key, *figures],
            trigger_mode="always_last",
            **QUIET,
        )
        ask.click(
            lambda name: gr.Button(f"Delete {name} for good", visible=bool(name)),
            self.chosen,
            confirm,
            **QUIET,
        )
        gr.on(
            [self.chosen.change, confirm.click],
            lambda: gr.Button(visible=False),
            None,
            confirm,
            **QUIET,
        )
        self.deleted = confirm.click(
            delete, [token, self.chosen], api_name="delete", **QUIET
        ).success
