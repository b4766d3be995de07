"""The Train tab."""

import gradio as gr

from mnist_app.ui.events import Page


def train_tab(page: Page, tab: gr.Tab) -> None:
    page.on(page.shell.setup, None, js="() => app.openTab('train')")
