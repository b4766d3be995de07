"""The Draw tab. Its script, `draw.js`, does the work; Gradio supplies the choosers."""

import json
from typing import Any

import gradio as gr

from mnist_app.ink.pictures.files import MOST_BYTES
from mnist_app.paths import PACKAGE
from mnist_app.reading import answer
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.server.routes import MOST_COMPARED
from mnist_app.server.site import Site
from mnist_app.ui.events import QUIET, panel, toast_errors

SCRIPTS = ["web/pad/canvas.js", "web/pad/answer.js", "web/app/picture.js", "web/app/draw.js"]


class DrawTab:
    def __init__(self, site: Site):
        script = "\n".join((PACKAGE / name).read_text("utf-8") for name in SCRIPTS)
        names = list(site.visitors.shared)
        self.run = gr.Dropdown(
            names, value=site.first_run, label="Model", elem_id="run-chooser", filterable=False
        )
        gr.HTML(
            html_template=(PACKAGE / "web/pad/pad.html").read_text("utf-8"),
            js_on_load=f"const LIMITS = {json.dumps({'bytes': MOST_BYTES})};\n{script}",
            apply_default_css=False,
        )
        with gr.Accordion("Compare models", open=False) as compare:
            self.compared = gr.Dropdown(
                names,
                value=list(shipped()),
                multiselect=True,
                max_choices=MOST_COMPARED,
                label="Models to compare",
            )
            _live_panel("compare")
        with gr.Accordion("Look inside", open=False):
            _live_panel("inside")

        refresh = "(compare) => { mnistApp.compare = compare; mnistApp.refreshPanels?.(); }"
        gr.on([compare.expand, self.compared.change], None, self.compared, js=refresh, **QUIET)
        self.run.change(
            None, self.run, js="(run) => { mnistApp.run = run; mnistApp.read?.(); }", **QUIET
        )

        def predict(strokes: list, run: str = site.first_run) -> dict[str, Any]:
            """Read a drawing: a list of strokes, each a list of [x, y] points, y pointing down."""
            with toast_errors(site):
                model = store.load(site.shelf(None).find(run))
                return answer.read_strokes(strokes, model).as_json()

        gr.api(predict, api_name="predict", concurrency_limit=4)


def _live_panel(name: str) -> None:
    """A place for `draw.js` to fill, which asks for that whenever its accordion opens."""
    script = """
        let wasOpen = false;
        new ResizeObserver(() => {
            if (element.clientWidth && !wasOpen) mnistApp.refreshPanels();
            wasOpen = element.clientWidth > 0;
        }).observe(element);
    """
    panel(f'<div id="{name}-panel"></div>', script)
