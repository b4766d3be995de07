"""The two tabs, and the events that join them."""

from typing import Any

import gradio as gr

from mnist_app.server import train_views
from mnist_app.server.routes import MOST_COMPARED
from mnist_app.server.site import Site
from mnist_app.ui.draw_tab import DrawTab
from mnist_app.ui.events import QUIET, panel
from mnist_app.ui.train_tab import TrainTab

TITLE = "Train a network, then draw for it"


def make_page(site: Site) -> gr.Blocks:
    with gr.Blocks(title=f"mnist-app: {TITLE.lower()}", analytics_enabled=False) as page:
        token = gr.Textbox(visible=False, label="token")
        panel(f'<header><h1>mnist-app</h1><p class="muted">{TITLE}</p></header>')
        with gr.Tabs() as tabs:
            with gr.Tab("Draw", id="draw") as draw_tab:
                draw = DrawTab(site)
            with gr.Tab("Train", id="train") as train_tab:
                train = TrainTab(site, train_tab, token)

        choosers = [draw.run, train.runs.chosen, draw.compared, train.runs.overlaid]

        def list_runs(token: object, drawing: Any, chosen: Any, *several: Any) -> list[Any]:
            """Bring the table and every chooser up to date, keeping choices that still exist."""
            good, bad = site.shelf(token).read_all()
            ranked = dict(sorted(good.items(), key=lambda item: -item[1].validation_accuracy))
            names = sorted(good, key=lambda name: good[name].created, reverse=True)
            return [
                train_views.runs_table(ranked, bad.values()),
                gr.Dropdown(names, value=drawing if drawing in names else site.first_run),
                gr.Dropdown(
                    [*names, *bad],
                    value=chosen if chosen in [*names, *bad] else next(iter(names), None),
                ),
                *(
                    gr.Dropdown(names, value=[n for n in values or [] if n in names])
                    for values in several
                ),
            ]

        def draw_with(token: object, name: str, compared: Any) -> list[Any]:
            names = list(site.shelf(token).read_all()[0])
            chooser = gr.Dropdown(names, value=name if name in names else site.first_run)
            wanted = [n for n in dict.fromkeys([*(compared or []), name]) if n in names]
            return [
                gr.Tabs(selected="draw"),
                chooser,
                gr.Dropdown(names, value=wanted[-MOST_COMPARED:]),
            ]

        loaded = page.load(None, None, token, js="() => mnistApp.token", **QUIET).then
        resumed = loaded(
            train.watch, token, train.live, concurrency_limit=None, api_name="watch", **QUIET
        ).then
        for event in (loaded, resumed, train.finished, train.runs.deleted, draw_tab.select):
            event(list_runs, [token, *choosers], [train.runs.table, *choosers], **QUIET)
        train.result.draw.click(
            draw_with,
            [token, train.result.name, draw.compared],
            [tabs, draw.run, draw.compared],
            **QUIET,
        )
    return page.queue(api_open=False, max_size=500, default_concurrency_limit=4)
