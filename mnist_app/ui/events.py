"""What the page's event handlers have in common."""

import contextlib
from collections.abc import Iterator
from html import escape
from typing import Any

import gradio as gr

from mnist_app.errors import UserError
from mnist_app.server.site import Site

# Not part of the documented API, and no spinner over the outputs.
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}


def panel(html: str = "", script: str | None = None, **options: Any) -> gr.HTML:
    return gr.HTML(
        html, js_on_load=script, apply_default_css=False, elem_classes="panel-html", **options
    )


@contextlib.contextmanager
def toast_errors(site: Site) -> Iterator[None]:
    try:
        yield
    except UserError as error:  # a toast renders HTML
        raise gr.Error(escape(site.wording(error), quote=False), print_exception=False) from None
