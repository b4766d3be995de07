"""A script's pad for a model that returns an image. The app's own pad is for classifiers."""

import gradio as gr
from starlette.middleware import Middleware
from torch import Tensor

from mnist_app.data.examples import to_bytes
from mnist_app.hosting.guard import Guard
from mnist_app.training.figures import data_url
from mnist_app.ui.components.pad import DigitPad
from mnist_app.ui.launch import without_proxy
from mnist_app.watching.pictures import Redrawer

PICTURE = '<img src="{}" alt="What the model returns" width=280 style="image-rendering: pixelated">'


def serve(model: Redrawer) -> None:
    """Until Ctrl-C."""

    def redraw(image: Tensor | None) -> str:
        return "" if image is None else PICTURE.format(data_url(to_bytes(model(image)[0, 0])))

    page = gr.Interface(
        redraw, DigitPad(), gr.HTML(), live=True, flagging_mode="never", analytics_enabled=False
    )
    guard = {"middleware": [Middleware(Guard, public=False)]}
    with without_proxy("127.0.0.1"):
        page.launch(server_name="127.0.0.1", share=False, inbrowser=True, app_kwargs=guard)
