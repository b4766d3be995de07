"""The recipe's fields, made from the Recipe class."""

from typing import Any, get_args

import gradio as gr

from mnist_app.runs.recipe import Recipe, default_recipe

ALWAYS_SHOWN = ["epochs", "lr", "batch_size"]
SWITCHES = ["styles", "augment"]
STEPS = {"lr": 0.001, "label_smoothing": 0.05, "style_share": 0.05, "train_size": 1000}


class RecipeForm:
    def __init__(self, model: str):
        self.usual = default_recipe(model)
        self.fields: dict[str, Any] = {}
        with gr.Row():
            self._add(ALWAYS_SHOWN, min_width=90)
        with gr.Row():
            self._add(SWITCHES, min_width=140)

    def add_the_rest(self) -> None:
        with gr.Row():
            self._add([key for key in Recipe.model_fields if key not in self.fields], min_width=140)

    def recipe(self, values: dict[Any, Any]) -> Recipe:
        return Recipe().changed(**{key: values[field] for key, field in self.fields.items()})

    def defaults(self, model: object) -> list[Any]:
        return [getattr(default_recipe(str(model)), key) for key in self.fields]

    def _add(self, keys: list[str], min_width: int) -> None:
        for key in keys:
            about = Recipe.model_fields[key]
            common = {
                "value": getattr(self.usual, key),
                "label": about.title,
                "min_width": min_width,
            }
            if about.annotation is bool:
                self.fields[key] = gr.Checkbox(**common)
            elif choices := get_args(about.annotation):
                self.fields[key] = gr.Dropdown(choices, filterable=False, **common)
            else:  # Recipe checks the range, with a better message than Gradio's
                self.fields[key] = gr.Number(step=STEPS.get(key, 1), **common)
