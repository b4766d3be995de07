"""The Train tab: settings on the left, the live run on the right, depth below."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.record import Curves
from mnist_app.server import markup, train_views, visitors
from mnist_app.server.site import Site
from mnist_app.ui import plots
from mnist_app.ui.events import QUIET, panel
from mnist_app.ui.model_form import ModelForm, Values
from mnist_app.ui.recipe_form import RecipeForm
from mnist_app.ui.result_panel import ResultPanel
from mnist_app.ui.runs_panel import RunsPanel

UPDATE_SECONDS = 0.4  # each redraw of the plots takes processor time from the training
READY = train_views.status("Press Train, and watch the loss fall.")


class TrainTab:
    def __init__(self, site: Site, tab: gr.Tab, token: gr.Textbox):
        self.site, self.token = site, token
        with gr.Row():
            with gr.Column(scale=2, min_width=320):
                self.model = ModelForm(site)
                self.recipe = RecipeForm(next(iter(site.models())))
                with gr.Row():
                    self.train = gr.Button(
                        "Train", variant="primary", elem_id="train-button", min_width=100
                    )
                    self.stop = gr.Button(
                        "Stop", interactive=False, elem_id="stop-button", min_width=100
                    )
                self.problem = panel()
                with gr.Accordion("More settings", open=False):
                    self.recipe.add_the_rest()
                    self.name = gr.Textbox(label="Run name", placeholder="Automatic", max_lines=1)
                if site.public:
                    panel(markup.note(_public_terms(site)))
            with gr.Column(scale=4, min_width=320):
                self.status = panel(READY, elem_id="status")
                with gr.Row():
                    names = ("loss-plot", "accuracy-plot")
                    self.plots = [
                        gr.Plot(empty, show_label=False, elem_id=name, min_width=280)
                        for name, empty in zip(names, plots.one_run(Curves()), strict=True)
                    ]
                self.frame = gr.Textbox(visible=False)
                self.result = ResultPanel(site, token)
        self.result.add_report()
        self.model.add_details(self.problem)
        self.runs = RunsPanel(site, token)
        self.live = [self.status, *self.plots, self.frame, self.train, self.stop]
        self.live += self.result.outputs

        inputs = {token, self.name, *self.model.inputs, *self.recipe.fields.values()}
        self.finished = self.train.click(
            self.start,
            inputs,
            [self.problem, self.name, *self.live],
            concurrency_limit=None,
            api_name="train",
            **QUIET,
        ).then
        for event in (self.frame.change, tab.select):  # a hidden plot does not know its width
            event(None, self.frame, js=plots.REDRAW, trigger_mode="always_last", **QUIET)
        self.stop.click(self.ask_to_stop, token, queue=False, api_name="stop", **QUIET)
        self.runs.open.click(
            self.show_run, [token, self.runs.chosen], self.live, api_name="show", **QUIET
        ).then(
            None,
            js="() => document.querySelector('#status').scrollIntoView({block: 'center'})",
            **QUIET,
        )
        self.runs.deleted(self.forget_deleted, [token, self.result.name], self.live, **QUIET)
        self.model.model.change(
            self.recipe.defaults, self.model.model, [*self.recipe.fields.values()], **QUIET
        )
        self.model.refresh_on(tab.select, *_file_saves(site))

    async def start(self, values: Values) -> AsyncIterator[dict[Any, Any]]:
        def enqueue() -> None:
            blueprint, recipe = self.model.blueprint(values), self.recipe.recipe(values)
            self.site.train(
                values[self.token], blueprint, recipe, str(values[self.name] or "").strip()
            )

        try:
            await asyncio.to_thread(enqueue)
        except UserError as error:
            yield {self.problem: markup.notice("error", self.site.wording(error))}
            return
        extra = {self.problem: "", self.name: ""}
        async for update in self.watch(values[self.token]):
            yield update | extra
            extra = {}

    async def watch(self, token: object) -> AsyncIterator[dict[Any, Any]]:
        """Follow this visitor's training. Closing the page ends this, but not the training."""
        training = self.site.training(token)
        if training is None or (
            training.saved and training.name not in self.site.shelf(token).folders()
        ):
            yield self._idle()
            return
        extra = self.result.show("", None) | self._buttons(busy=True)
        shown, drawn_at = None, 0.0
        while not training.done.is_set():
            training.watched = time.monotonic()
            now = training.progress
            state = (now is None, training.job.stop.is_set())  # changes that should show at once
            if state != shown or training.watched - drawn_at >= UPDATE_SECONDS:
                shown, drawn_at = state, training.watched
                status = train_views.progress(training, self.site.trainings.ahead_of(training))
                figures = plots.one_run(now.curves, now.epochs) if now else plots.one_run(Curves())
                yield {self.status: status, self.frame: plots.frame(figures), **extra}
                extra = {}
            await asyncio.sleep(0.04)

        if training.error:
            status = markup.notice("error", self.site.wording(training.error))
            yield extra | {self.status: status} | self._buttons(busy=False)
        else:
            update = await asyncio.to_thread(self.show_run, token, training.name)
            found = training.checkup.findings if training.checkup else []
            warnings = train_views.findings(found, self.site.wording)
            yield update | {self.status: update[self.status] + warnings} | self._buttons(busy=False)

    def show_run(self, token: object, name: object) -> dict[Any, Any]:
        try:
            folder = self.site.shelf(token).find(name)
            run = store.read(folder)
        except UserError as error:
            return self._idle() | {self.status: train_views.status(self.site.wording(error))}
        figures = self._figures(run.curves, run.recipe.epochs)
        status = train_views.outcome(folder.name, run)
        return {self.status: status, **figures, **self.result.show(folder.name, run)}

    def forget_deleted(self, token: object, shown: str) -> Any:
        is_gone = shown and shown not in self.site.shelf(token).folders()
        return self._idle() if is_gone else gr.skip()

    def ask_to_stop(self, token: object) -> None:
        if training := self.site.training(token):
            self.site.trainings.stop(training)

    def _idle(self) -> dict[Any, Any]:
        return {self.status: READY, **self._figures(Curves()), **self.result.show("", None)}

    def _figures(self, curves: Curves, epochs: int = 1) -> dict[Any, Any]:
        figures = plots.one_run(curves, epochs)
        return {**dict(zip(self.plots, figures, strict=True)), self.frame: plots.frame(figures)}

    def _buttons(self, busy: bool) -> dict[Any, Any]:
        return {self.train: gr.Button(interactive=not busy), self.stop: gr.Button(interactive=busy)}


def _file_saves(site: Site) -> list[Any]:
    """An event for when the learner saves one of their files."""
    if not site.files or site.public:
        return []

    def save_times() -> list[float]:
        return [path.stat().st_mtime for path in site.files if path.exists()]

    saved = gr.State(save_times())
    gr.Timer(1).tick(save_times, None, saved, **QUIET)
    return [saved.change]


def _public_terms(site: Site) -> str:
    return (
        f"Your runs here are temporary: they go {visitors.KEEP_HOURS} hours after your last visit, "
        f"or when the server restarts. Export one to keep it. A model may have "
        f"{site.limits.parameters:,} parameters and train for {site.limits.seconds:.0f} seconds."
    )
