"""The page: two tabs, a theme, and the scripts that they share."""

from typing import Any

import gradio as gr

from mnist_app import web
from mnist_app.hosting.site import Site
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw.tab import draw_tab
from mnist_app.ui.events import TITLE, Page
from mnist_app.ui.hand_ins import hand_ins_tab
from mnist_app.ui.train.tab import train_tab


def make_page(site: Site, live: Predictor | None = None) -> gr.Blocks:
    """With `live`, a model that a script has handed over, there is only drawing."""
    title = f"mnist-app: {TITLE.lower()}"
    with gr.Blocks(title=title, analytics_enabled=False, fill_width=True) as blocks:
        page = Page(site)
        if live:
            draw_tab(page, live)
        else:
            with gr.Tab("Draw", id="draw"):
                draw_tab(page)
            with gr.Tab("Train", id="train", elem_id="train-tab") as tab:
                train_tab(page, tab)
            if site.hand_ins:
                hand_ins_tab(page)
        page.on(blocks.load, None, js="() => app.trigger('ready')")
    return blocks.queue(api_open=False, max_size=500)


def look() -> dict[str, Any]:
    """The page's theme, styles and shared script, as options of `launch`."""
    modules = {"mnistApp": "app/app.js", "mnistTrain": "train/train.js"}
    scripts = "".join(f"window.{name} = {web.module(path)};" for name, path in modules.items())
    folders = ("app", "draw", "train")
    return {
        "theme": _theme(),
        "css_paths": [path for name in folders for path in sorted(web.WEB.glob(f"{name}/*.css"))],
        "head": f"<script>{scripts}</script>",
        "favicon_path": web.WEB / "pad/favicon.svg",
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
        block_padding="6px 8px",
        input_padding="6px 8px",
        layout_gap="10px",
    )
