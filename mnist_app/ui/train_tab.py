"""The Train tab. The server draws it, in `server/train`; its script keeps it up to date."""

import gradio as gr

from mnist_app.hosting.site import Site
from mnist_app.paths import PACKAGE
from mnist_app.ui.routes import Call
from mnist_app.ui.train.state import state


def train_tab(site: Site) -> None:
    """It comes already drawn for the defaults, so that nothing moves when its script starts."""
    scripts = [PACKAGE / "web/pad/morph.js", PACKAGE / "web/train/train.js"]
    gr.HTML(
        f'<div class="mnist train">{state(Call(site, b"", {}))["html"]}</div>',
        js_on_load="\n".join(path.read_text("utf-8") for path in scripts),
        apply_default_css=False,
    )
