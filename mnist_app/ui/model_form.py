"""Choosing a model: a built-in one, one from the learner's file, or one made in the builder."""

import dataclasses
import inspect
import json
import time
from typing import Any

import gradio as gr

from mnist_app.custom import builder
from mnist_app.errors import UserError
from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job
from mnist_app.runs.blueprint import Blueprint
from mnist_app.server import markup, train_views
from mnist_app.server.site import Site
from mnist_app.training import loop
from mnist_app.ui.events import QUIET, panel

BUILDER = "Build your own…"
ARGUMENT_FIELDS = 16
DESCRIPTIONS_KEPT = 32
Values = dict[Any, Any]  # what Gradio passes for a set of inputs: each component's value


class ModelForm:
    def __init__(self, site: Site):
        self.site = site
        self.descriptions: dict[str, tasks.Description] = {}
        names = [*site.models(), BUILDER]
        self.model = gr.Dropdown(names, label="Model", filterable=False, elem_id="model-chooser")
        self.shown = gr.State(("", {}))  # the model that the fields are for, and its defaults
        self.read_at = gr.State(0.0)
        with gr.Row():
            self.arguments = [
                gr.Textbox(visible=False, min_width=90, max_lines=1) for _ in range(ARGUMENT_FIELDS)
            ]
        usual: Any = builder.Design()
        with gr.Row(visible=False) as self.builder:
            self.design: list[Any] = [
                gr.Textbox(
                    usual.channels, label="Convolution channels", min_width=150, max_lines=1
                ),
                gr.Textbox(usual.hidden, label="Hidden sizes", min_width=150, max_lines=1),
                gr.Dropdown(
                    builder.ACTIVATIONS, label="Activation", min_width=150, filterable=False
                ),
                gr.Dropdown(
                    list(builder.POOLINGS), label="Pooling", min_width=150, filterable=False
                ),
                gr.Checkbox(usual.batch_norm, label="Batch norm"),
                gr.Number(usual.dropout, label="Dropout", step=0.1, min_width=150),
            ]
        self.inputs = {self.model, self.shown, *self.arguments, *self.design}

    def add_details(self, findings: gr.HTML) -> None:
        """The accordions with the source, which go below the tab's main job."""
        with gr.Accordion("Source and layers", open=False) as self.details, gr.Row():
            self.source = _code("", "The module, exactly as it is trained")
            with gr.Column(min_width=300, scale=2):
                layers = panel()
        with gr.Accordion("The training loop", open=False):
            _code(inspect.getsource(loop), "mnist_app/training/loop.py")
        self.outputs = [self.source, layers, findings]
        self.model.change(
            lambda name: gr.Accordion(open=True) if name == BUILDER else gr.skip(),
            self.model,
            self.details,
            **QUIET,
        )

    def refresh_on(self, *triggers: Any) -> None:
        """Read the file again: first for its classes and arguments, then for the check-up."""
        outputs = [self.model, self.shown, self.read_at, self.builder, *self.arguments]
        latest = {**QUIET, "trigger_mode": "always_last"}
        gr.on([*triggers, self.model.change], self.fields, self.inputs, outputs, **latest)
        # One event for every cause, so that a slow old answer cannot replace a newer one.
        watched: list[Any] = [self.read_at, *self.arguments, *self.design]
        causes = [field.change for field in watched]
        gr.on(causes, self.describe, self.inputs, self.outputs, concurrency_limit=2, **latest)

    def blueprint(self, values: Values) -> Blueprint:
        if values[self.model] == BUILDER:
            return builder.Design(*(values[field] for field in self.design)).blueprint()
        model = self.site.models().get(str(values[self.model]))
        if model is None:
            raise UserError("Choose a model. If you renamed its class, choose it again.")
        defaults = model.defaults()
        return model.blueprint({k: v for k, v in self._edited(values).items() if k in defaults})

    def fields(self, values: Values) -> list[Any]:
        models, name = self.site.models(), str(values[self.model])
        name = name if name in [*models, BUILDER] else next(iter(models))
        try:
            defaults = models[name].defaults() if name in models else {}
        except UserError:  # `describe` will say what is wrong
            defaults = values[self.shown][1] if values[self.shown][0] == name else {}
        edited = self._edited(values)
        fields = [
            gr.Textbox(edited.get(key, text), label=key, visible=True)
            for key, text in defaults.items()
        ]
        fields += [gr.Textbox(visible=False)] * ARGUMENT_FIELDS
        chooser = gr.Dropdown([*models, BUILDER], value=name)
        return [
            chooser,
            (name, defaults),
            time.monotonic(),
            gr.Row(visible=name == BUILDER),
            *fields[:ARGUMENT_FIELDS],
        ]

    def describe(self, values: Values) -> list[Any]:
        source = ""
        try:
            blueprint = self.blueprint(values)
            files = blueprint.files
            source = "\n\n".join(f"# {n}\n{t}" if len(files) > 1 else t for n, t in files.items())
            description = self._description(blueprint)
        except UserError as error:
            return [source, "", markup.notice("error", self.site.wording(error))]
        table = train_views.layers(description.layers) if description.layers else ""
        if values[self.model] == BUILDER:
            table += markup.text_download(builder.FILE, source)
        return [
            source,
            table,
            train_views.findings(description.checkup.findings, self.site.wording),
        ]

    def _description(self, blueprint: Blueprint) -> tasks.Description:
        key, limits = json.dumps(dataclasses.asdict(blueprint)), self.site.limits
        description = self.descriptions.get(key)
        if description is None:
            description = Job(tasks.describe, blueprint, limits.parameters, limits=limits).run()
            recent = list(self.descriptions.items())[-DESCRIPTIONS_KEPT:]
            self.descriptions = dict([*recent, (key, description)])
        return description

    def _edited(self, values: Values) -> dict[str, Any]:
        """Only what the person changed, so that a new default in their file takes effect."""
        name, defaults = values[self.shown]
        typed = zip(defaults.items(), (values[field] for field in self.arguments), strict=False)
        return {
            k: text for (k, usual), text in typed if text != usual and name == values[self.model]
        }


def _code(text: str, label: str) -> gr.Code:
    return gr.Code(
        text,
        language="python",
        label=label,
        interactive=False,
        max_lines=90,
        min_width=300,
        scale=3,
    )
