"""The page's shell."""

import gradio as gr

from mnist_app.runs.classifier import Predictor
from mnist_app.server.site import Site
from mnist_app.ui.draw_tab import draw_tab

TITLE = "Train a network, then draw for it"


def make_page(site: Site, live: Predictor | None = None) -> gr.Blocks:
    with gr.Blocks(title=f"mnist-app: {TITLE.lower()}", analytics_enabled=False) as page:
        header = f'<header class="mnist"><h1>mnist-app</h1><p class="muted">{TITLE}</p></header>'
        gr.HTML(header, js_on_load=None, apply_default_css=False)
        with gr.Tabs(), gr.Tab("Draw", id="draw"):
            draw_tab(site, live)
    return page.queue(api_open=False, max_size=500, default_concurrency_limit=4)
