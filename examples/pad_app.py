"""The pad in a Gradio app of your own: `python examples/pad_app.py`. Swap in your own model."""

import gradio as gr

import mnist_app
from mnist_app.runs import shelf, store

model = store.load(shelf.Shelf().find("DigitNet"))  # (B, 1, 28, 28) in, probabilities out


def predict(image):  # None while the pad is blank
    return None if image is None else dict(zip("0123456789", model(image)[0].tolist(), strict=True))


gr.Interface(predict, mnist_app.DigitPad(), gr.Label(), live=True).launch()
