"""The Draw tab, and the same reading as an API. The scripts in `web/draw` do the tab's work."""

from functools import partial
from html import escape
from typing import Any

import gradio as gr
from pydantic_core import to_json

from mnist_app.errors import UserError
from mnist_app.handwriting.pictures.opening import MAX_BYTES
from mnist_app.paths import PACKAGE
from mnist_app.reading import answer, distortion
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw.answers import lane_for
from mnist_app.ui.draw.models import LIVE, Models
from mnist_app.ui.events import Page
from mnist_app.ui.routes import Call
from mnist_app.ui.views import render


def draw_tab(page: Page, live: Predictor | None = None) -> None:
    """With `live`, a model that has no run folder is chosen, and there is nothing to teach."""
    site = page.site
    first_run = LIVE if live else site.first_run
    html = render(
        "draw/tab.html",
        first_run=first_run,
        can_teach=live is None,
        public=site.public,
        max_bytes=MAX_BYTES,
        ranges=distortion.RANGES,
    )
    scripts = sorted([*PACKAGE.glob("web/pad/*.js"), *PACKAGE.glob("web/draw/*.js")])
    script = "\n".join([*(path.read_text("utf-8") for path in scripts), "new DrawTab(element);"])
    gr.HTML(html, js_on_load=script, apply_default_css=False)

    async def predict(strokes: list, run: str = first_run) -> dict[str, Any]:
        """Read a drawing: a list of strokes, each a list of [x, y] points, y pointing down."""
        call = Call(site, to_json(strokes), {"x-run": str(run)})
        try:
            read = partial(answer.read_strokes, strokes)
            return (await Models(live).use(call, lane_for(call.body), read)).as_json()
        except UserError as error:  # a toast renders HTML
            message = escape(site.wording(error), quote=False)
            raise gr.Error(message, print_exception=False) from None

    gr.api(predict, api_name="predict", concurrency_limit=None)  # the lanes are the limit
