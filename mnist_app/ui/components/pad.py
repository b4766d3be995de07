"""The drawing pad, as a component for any Gradio app."""

from typing import Any

import gradio as gr

from mnist_app import web
from mnist_app.errors import UserError
from mnist_app.ink.strokes import Strokes, to_pieces
from mnist_app.reading.preprocessing import preprocess
from mnist_app.ui.components.figure import WithoutStub

SCRIPT = f"{web.module('pad/component.js')}.then(({{ mount }}) => mount(element, props, watch));"


class DigitPad(gr.HTML, metaclass=WithoutStub):
    """Gives your function a (1, 1, 28, 28) tensor in 0..1, or None while the pad is blank.

    Its value is a list of strokes, and `change` fires when the pen lifts. The options are those of
    `gr.HTML`, such as `label` and `elem_id`.
    """

    streaming = False  # `gr.Interface(live=True)` asks

    def __init__(self, value: Strokes | None = None, **options: Any):
        ours: dict[str, Any] = {
            "html_template": web.read("pad/pad.html"),
            "css_template": web.read("pad/pad.css"),
            "js_on_load": SCRIPT,
            "apply_default_css": False,
            "show_label": bool(options.get("label")),
        }
        super().__init__(value, **(ours | options))

    def preprocess(self, payload: Any) -> Any:
        try:
            # From a browser only strokes are taken: a string would name a file on the server.
            return preprocess(payload) if to_pieces(payload or []) else None
        except UserError as error:
            raise gr.Error(str(error), print_exception=False) from None

    def postprocess(self, value: Any) -> Any:
        return value if to_pieces(value or []) else None

    def api_info(self) -> dict[str, Any]:
        point = {"type": "array", "items": {"type": "number"}}
        return {"type": "array", "items": {"type": "array", "items": point}}

    def example_payload(self) -> Strokes:
        return [[[240, 50], [360, 50], [290, 250]]]

    example_value = example_payload
