"""How the Draw tab's controls are joined to its script, web/draw/tab.js."""

import json
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import gradio as gr
from gradio.events import Dependency, EventListener

from mnist_app import web
from mnist_app.handwriting.pictures.opening import MAX_BYTES
from mnist_app.ui.events import Page, slot

# The script fires these, and Python listens with `draw.answer.name`.
EVENTS = {
    "chosen": "there is another model, or another list of them",
    "wanted": "a run is wanted that the list may not have yet",
    "opened": "another section is open",
    "unmeasured": "Break it lacks a run's curves",
    "proposed": "a correction waits to be saved, or no longer does",
    "collected": "a collection, or the choice of one, has changed",
}


class Draw:
    """Make this where the answer is to be shown."""

    def __init__(self, page: Page, first_run: str):
        self.page = page
        settings = json.dumps({"firstRun": first_run, "maxBytes": MAX_BYTES})
        start = f"({{ start }}) => start(trigger, {settings})"
        self.answer = gr.HTML(
            html_template=web.read("pad/answer.html"),
            js_on_load=f"window.mnistDraw = {web.module('draw/tab.js')}.then({start});",
            apply_default_css=False,
            head=f"<style>{web.read('pad/answer.css')}</style>",
        )
        for name in EVENTS:
            setattr(self.answer, name, MethodType(EventListener(name).listener, self.answer))

    def on(
        self,
        triggers: Any,
        js: str,
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        handler: Callable[..., Any] | None = None,
    ) -> Dependency:
        """`page.on`, with the script's `draw` in scope, and `update` for `gr.update`."""
        scope = "const draw = await mnistDraw, update = (to) => ({ __type__: 'update', ...to })"
        js = f"async (...inputs) => {{ {scope}; return ({js})(...inputs); }}"
        return self.page.on(triggers, handler, inputs, outputs, js)

    def ask(self, triggers: Any, js: str, handler: Callable[..., Any], then: str) -> None:
        """Call `handler` with the one value that `js` gives, and give its reply to `then`."""
        question, reply = slot(), slot()
        asked = self.on(triggers, js, [question], [reply], handler)
        self.on(asked.success, then, [reply])


def panel(template: str = "${value}", **options: Any) -> gr.HTML:
    """A place for the script, or for a handler's escaped HTML, to fill."""
    options = {"js_on_load": None, "apply_default_css": False} | options
    return gr.HTML("", html_template=template, **options)
