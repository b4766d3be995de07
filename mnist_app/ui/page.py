"""The page's shell. Gradio gives it tabs, a theme and an API; each tab draws itself."""

import json
from typing import Any

import gradio as gr

from mnist_app.hosting.site import Site
from mnist_app.paths import PACKAGE
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw_tab import draw_tab
from mnist_app.ui.train.setup import KEY
from mnist_app.ui.train_tab import train_tab

TITLE = "Train a network, then draw for it"
WEB = PACKAGE / "web"


def make_page(site: Site, live: Predictor | None = None) -> gr.Blocks:
    """With `live`, a model that a script has handed over, there is only drawing."""
    with gr.Blocks(title=f"mnist-app: {TITLE.lower()}", analytics_enabled=False) as page:
        header = f'<header class="mnist"><h1>mnist-app</h1><p class="muted">{TITLE}</p></header>'
        gr.HTML(header, js_on_load=None, apply_default_css=False)
        if live:
            draw_tab(site, live)
        else:
            with gr.Tab("Draw", id="draw"):
                draw_tab(site)
            with gr.Tab("Train", id="train"):
                train_tab(site)
            page.load(None, js="() => mnistApp.emit('tabs-ready')", api_visibility="private")
    return page.queue(api_open=False, max_size=500)


def look() -> dict[str, Any]:
    """The page's theme, styles and shared scripts, as options of `launch`."""
    shared = [(WEB / "app" / name).read_text("utf-8") for name in ("app.js", "chart.js", "tabs.js")]
    folders = ("app", "pad", "draw", "train")
    return {
        "theme": _theme(),
        "css_paths": [path for folder in folders for path in sorted(WEB.glob(f"{folder}/*.css"))],
        "head": f"<script>{{ const SETUP_KEY = {json.dumps(KEY)};\n{''.join(shared)} }}</script>",
        "favicon_path": WEB / "pad/favicon.svg",
        "footer_links": ["api", "settings"],
    }


def _theme() -> gr.themes.Base:
    # System fonts: the default ones would be fetched from Google.
    fonts: dict[str, Any] = {
        "font": ["system-ui", "sans-serif"],
        "font_mono": ["ui-monospace", "monospace"],
    }
    return gr.themes.Default(primary_hue="indigo", neutral_hue="slate", **fonts).set(
        body_text_color_subdued="*neutral_500",
        body_text_color_subdued_dark="*neutral_400",
        checkbox_border_color_dark="*neutral_500",
        block_title_text_color="*neutral_600",
    )
