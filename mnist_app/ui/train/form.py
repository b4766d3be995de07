"""The form. An empty field has its default, which shows in grey, so no reply ever types in one."""

import contextlib
from typing import Any

import gradio as gr

from mnist_app.data.dataset import BUILT_IN
from mnist_app.datafiles.sources import COLLECTION
from mnist_app.errors import UserError
from mnist_app.hosting.access import RUN, Access
from mnist_app.runs import wording
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.source import builder, modules
from mnist_app.source.setup import BUILDER
from mnist_app.ui.train import setups
from mnist_app.ui.train.setups import FROM, Typed, as_text

MAX_ARGUMENTS = 12
SWITCH = {"true": "on", "false": "off"}
SMALL: dict[str, Any] = {"interactive": True, "min_width": 100}
Fields = dict[str, gr.Dropdown | gr.Textbox]


def chooser(label: str, **options: Any) -> gr.Dropdown:
    return gr.Dropdown(label=label, filterable=False, **SMALL | options)


def setting(name: str, width: int = 100) -> gr.Dropdown | gr.Textbox:
    """A number is typed as text. `gr.Number` would drop what it cannot read, such as a comma."""
    title = SETTINGS[name].title
    if _choices(name):
        return chooser(title, choices=[("Default", ""), *_choices(name)], value="", min_width=width)
    return gr.Textbox(label=title, max_lines=1, interactive=True, min_width=width)


def builders_fields() -> Fields:
    return {
        f"build.{name}": chooser(builder.TITLES[name], choices=builder.CHOICES[name], value=text)
        if name in builder.CHOICES
        else gr.Textbox(text, label=builder.TITLES[name], placeholder="none", **SMALL)
        for name, text in vars(builder.Design()).items()
    }


def describe(typed: Typed, access: Access) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """Each field's choices or default, and the constructor's arguments with their defaults."""
    model, arguments = setups.model_of(typed, access), {}
    with contextlib.suppress(UserError):  # the check-up says why
        arguments = setups.arguments_of(model, access)
    request = setups.usual_request(typed | {"optimizer": ""}, access)
    if request:  # the data sets the number of classes
        arguments = {k: v for k, v in arguments.items() if k != request.blueprint.class_argument}

    variables = {"": "Nothing", **setups.variables(model, arguments)}
    updates = {
        "model": _offering(_models(access), model),
        "data": _offering(_data(access, model), typed.get("data", "")),
        "vary": _offering(variables, typed.get("vary", "")),
    }
    usual = request.recipe if request else Recipe()
    with contextlib.suppress(UserError):  # each optimiser has its own usual decay
        decay = usual.changed(optimizer=typed.get("optimizer") or usual.optimizer).weight_decay
        usual = usual.model_copy(update={"weight_decay": decay})
    for name, default in usual if request else ():
        text = as_text(default)
        if _choices(name):
            choices = [(f"Default ({SWITCH.get(text, text)})", ""), *_choices(name)]
            updates[name] = gr.update(choices=choices)
        elif name != "freeze":  # the check-up finds its choices
            updates[name] = gr.update(placeholder=text)
    return updates, arguments


def _choices(name: str) -> list[tuple[str, str]]:
    values = SWITCH if Recipe.model_fields[name].annotation is bool else SETTINGS[name].choices
    return [(SWITCH.get(value, value), value) for value in values]


def _offering(titles: dict[str, str], chosen: str) -> dict[str, Any]:
    """The chosen one is listed even if it is gone, so that the message about it makes sense."""
    titles.setdefault(chosen, _title(chosen))
    return gr.update(choices=[(title, value) for value, title in titles.items()])


def _models(access: Access) -> dict[str, str]:
    runs = [kind + name for kind in (FROM, RUN) for name in access.shelf.folders()]
    return {name: _title(name) for name in [*access.models(), BUILDER, *runs]}


def _title(name: str) -> str:
    titles = {FROM: "Start from {}", RUN: "As in {}", modules.MODULE: "{}.py"}
    for prefix, title in titles.items():
        if name.startswith(prefix):
            return title.format(name.removeprefix(prefix))
    if name == BUILDER:
        return "Build your own…"
    return " and ".join(map(wording.data_title, name.split(",")))


def _data(access: Access, model: str) -> dict[str, str]:
    own = [*access.offered.data, *(COLLECTION + name for name in access.collections.names())]
    if model.startswith(FROM):  # in the other list's order, as that may replace it under a pointer
        return {**{name: _title(name) for name in [*BUILT_IN, *own]}, "": "What it was trained on"}
    names = ["fashion", *own, *(f"mnist,{name}" for name in own)]
    return {"": "MNIST", **{name: _title(name) for name in names}}
