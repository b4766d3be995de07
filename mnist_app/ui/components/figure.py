"""A `gr.HTML` that hands its value to one of the classes in `web/figures/`."""

from abc import ABCMeta
from typing import Any

import gradio as gr
from gradio.component_meta import ComponentMeta

from mnist_app import web


class WithoutStub(ComponentMeta):
    """Gradio's own metaclass writes a `.pyi` file beside the source of each subclass."""

    def __new__(cls, name: str, bases: tuple[type, ...], attributes: dict[str, Any]) -> Any:
        return ABCMeta.__new__(cls, name, bases, attributes)


class Figure(gr.HTML, metaclass=WithoutStub):
    def __init__(self, name: str, value: Any, then: str = "", **options: Any):
        """`name` is the script's class. `then` is JavaScript to run once `figure` exists."""
        script = f"""{web.module(f"figures/{name.lower()}.js")}.then((module) => {{
            const figure = new module.{name}(element);
            {then}
            watch("value", () => figure.show(props.value || null));
            figure.show(props.value || null);
        }});"""
        # The template is constant, so Gradio leaves what the figure draws alone.
        ours = {"html_template": "<div></div>", "js_on_load": script, "apply_default_css": False}
        options = {**ours, **options}
        super().__init__(value, **options)

    def api_info(self) -> dict[str, Any]:
        return {"type": "object"}
