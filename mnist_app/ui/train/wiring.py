"""Small parts that the Train tab uses throughout."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from mnist_app.ui.events import Page, slot


def script(name: str, *given: str) -> str:
    """A function of `web/train/train.js`, for `page.on`. It gets `given`, and then the inputs."""
    return f"async (...inputs) => (await mnistTrain).{name}(...{list(given)}, ...inputs)"


def section(page: Page, name: str, title: str) -> gr.Accordion:
    """An accordion that stays open across a reload, and is filled when it opens."""
    accordion = gr.Accordion(title, open=False, elem_id=f"{name}-section")
    page.on(accordion.expand, None, js=script("opened", name))
    page.on(accordion.collapse, None, js=script("closed", name))
    page.on(page.shell.folded, None, [], [accordion], script("accordion", name))
    return accordion


def download(
    page: Page,
    control: gr.Button,
    handler: Callable[..., Any],
    inputs: Sequence[Any] = (),
    busy: str = "",
) -> None:
    """A click saves the file that `handler` makes."""
    file = slot()
    made = page.on_press(control, handler, inputs, [file], busy)
    page.on(made.success, None, [file], js="app.download")


def button(text: str, **options: Any) -> gr.Button:
    return gr.Button(text, **{"size": "sm", "min_width": 110, **options})


def html(name: str, js_on_load: str | None = None, **options: Any) -> gr.HTML:
    return gr.HTML(js_on_load=js_on_load, apply_default_css=False, elem_id=name, **options)
