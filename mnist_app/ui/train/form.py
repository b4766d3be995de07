"""The form, as it should look for a set-up: typed values stay, and the rest show their defaults."""

import contextlib
from dataclasses import dataclass, field

from mnist_app.custom import builder
from mnist_app.custom.data.sources import COLLECTION
from mnist_app.custom.setup import BUILDER
from mnist_app.data.dataset import BUILT_IN
from mnist_app.errors import UserError
from mnist_app.hosting.access import RUN
from mnist_app.runs import store, wording
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.training.defaults import default_recipe
from mnist_app.training.request import TrainRequest
from mnist_app.ui.train.setup import Setup

SWITCH = ("true", "false")
Choices = dict[str, str] | tuple[str, ...]  # with titles, or without


@dataclass(frozen=True)
class Field:
    key: str
    title: str
    value: str
    default: str = ""
    choices: dict[str, str] = field(default_factory=dict)  # value to title

    @property
    def is_switch(self) -> bool:
        return tuple(self.choices) == SWITCH


@dataclass(frozen=True)
class Form:
    fields: dict[str, Field]
    model_fields: list[Field]  # its arguments, or the builder's
    request: TrainRequest | None  # or else ...
    problem: str | None


def form_for(setup: Setup) -> Form:
    request, problem = None, None
    try:
        request = next(iter(setup.requests().values())) if setup.text("values") else setup.request()
    except UserError as error:
        problem = setup.call.site.wording(error)

    def make(key: str, title: str, default: object = "", choices: Choices = ()) -> Field:
        value = setup.typed.get(key, as_text(default))
        titles = dict(choices) if isinstance(choices, dict) else {c: c for c in choices}
        if titles:
            titles.setdefault(value, value)  # so that a wrong one from a link can be seen
        return Field(key, title, value, as_text(default), titles)

    model_fields, variables = [], {}
    with contextlib.suppress(UserError):  # `problem` has it
        variables = setup.variables()
        counted = request.blueprint.class_argument if request else None
        defaults = setup.argument_defaults().items()
        model_fields = [make(f"arg.{k}", k, text) for k, text in defaults if k != counted]
        variables.pop(f"arg.{counted}", None)
    if setup.model == BUILDER and not setup.text("from"):
        model_fields = [
            make(f"build.{name}", builder.TITLES[name], text, builder.CHOICES.get(name, ()))
            for name, text in vars(builder.Design()).items()
        ]

    runs = {name: name for name in setup.call.shelf.folders()}
    fields = [
        Field("model", "Model", setup.model, choices=_models(setup)),
        Field("data", "Data", setup.data, choices=_data(setup)),
        make("from", "Start from", "", {"": "Random weights", **runs}),
        make("name", "Run name"),
        make("vary", "Vary", "", {"": "Nothing", **variables}),
        make("values", "Over these values"),
    ]
    for name, default in usual_recipe(setup):
        choices = SWITCH if isinstance(default, bool) else SETTINGS[name].choices
        fields.append(make(name, SETTINGS[name].title, default, choices))
    return Form({one.key: one for one in fields}, model_fields, request, problem)


def usual_recipe(setup: Setup) -> Recipe:
    """The defaults for this model and data, and for the optimiser if one is chosen."""
    recipe = default_recipe(setup.model)
    with contextlib.suppress(UserError):
        parent = (
            store.read(setup.call.shelf.find(setup.text("from"))) if setup.text("from") else None
        )
        recipe = default_recipe(setup.model, setup.dataset(), parent)
        decay = recipe.changed(optimizer=setup.text("optimizer") or recipe.optimizer).weight_decay
        recipe = recipe.model_copy(update={"weight_decay": decay})
    return recipe


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _models(setup: Setup) -> dict[str, str]:
    if setup.text("from"):
        return {setup.model: f"{setup.text('from')}, trained"}
    names = dict.fromkeys([*setup.call.site.offered.models(), setup.model])
    titles = {n: f"The module of {n[len(RUN) :]}" if n.startswith(RUN) else n for n in names}
    return titles | {BUILDER: "Build your own…"}


def _data(setup: Setup) -> dict[str, str]:
    def title(names: str) -> str:
        if names.startswith(RUN):
            return f"The data of {names.removeprefix(RUN)}"
        return " and ".join(map(wording.data_title, names.split(","))) or "What it was trained on"

    own = [*setup.call.site.offered.data, *(COLLECTION + n for n in setup.call.collections.names())]
    mixed = [""] if setup.text("from") else [f"mnist,{name}" for name in own]
    return {names: title(names) for names in (*BUILT_IN, *own, *mixed, setup.data)}
