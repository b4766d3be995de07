"""The controls of corrections and Teach it. web/draw/teach.js saves what is on the pad."""

import contextlib
from pathlib import Path
from typing import Any

import gradio as gr

from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.ui.draw import gallery
from mnist_app.ui.draw.models import Models
from mnist_app.ui.draw.wiring import Draw, panel
from mnist_app.ui.events import Caller, slot

STATE = """async () => {
    await draw.teacher.changes.settled;
    const { collection, named, whole, isTeaching, turn } = draw.teacher;
    return [{ collection, named, whole, isTeaching, turn, run: draw.run }];
}"""


def teach_it(draw: Draw, middle: gr.Column, side: gr.Column, below: gr.Column) -> None:
    with middle:
        with gr.Column(elem_id="teaching", elem_classes="in-teach"):
            names = gr.Textbox(
                label="What should it tell apart?",
                placeholder="star, heart, house",
                submit_btn="Add",
                max_lines=1,
                elem_id="class-names",
            )
            classes = gr.Radio(label="The class to draw", container=False, elem_id="classes")
        panel('<p role="status"></p>', elem_id="saved", elem_classes="saving")
        with gr.Row(elem_classes=["saving", "buttons"]):
            save = gr.Button("Save drawing", elem_id="save-button", elem_classes="once")
            take_back = gr.Button("Take back", elem_id="take-back-button", elem_classes="once")
            see = gr.Button("See saved", visible=False, elem_classes=["in-read", "once"])
            fine_tune = gr.Button(
                variant="primary", visible=False, elem_id="fine-tune-button", elem_classes="once"
            )
            train = gr.Button(
                "Train on these", elem_id="teach-train-button", elem_classes=["in-teach", "once"]
            )
    with side, gr.Column(elem_classes="in-teach"):
        private = " Only you see it, and it is kept for two hours." if draw.page.site.public else ""
        collection = gr.Dropdown(
            label="Collection",
            info=f"Type a name to begin a new one.{private}",
            allow_custom_value=True,
            interactive=True,
            elem_id="collection-chooser",
        )
        with gr.Row(elem_classes=["buttons", "once"]):
            upload, save_file = gr.Button("Upload drawings"), gr.Button("Download")
            delete_class, delete_all = gr.Button("Delete class"), gr.Button("Delete collection")
        move = gr.Dropdown(label="Move the chosen drawings to", interactive=True, elem_id="move-to")
        with gr.Row(elem_classes=["buttons", "once"]):
            delete = gr.Button("Delete the chosen drawings")
    with below:
        tick = "watch('value', async () => (await mnistDraw).teacher.tick());"
        thumbnails = panel(js_on_load=tick, elem_id="gallery", elem_classes="in-teach")

    for button, action in [
        (save, "save()"),
        (take_back, "takeBack()"),
        (see, "seeSaved()"),
        (upload, "chooseFiles()"),
        (delete_class, "deleteClass()"),
        (delete_all, "deleteCollection()"),
        (delete, "relabel(null)"),
    ]:
        draw.on(button.click, f"() => {{ draw.teacher.{action}; }}")
    draw.on(draw.answer.proposed, "() => [draw.teacher.saveButton]", outputs=[save])
    draw.on(classes.input, "(label) => draw.teacher.select(label)", [classes])
    choose = "(name) => !name || name === draw.teacher.chosen || draw.teacher.choose(name)"
    draw.on(collection.input, choose, [collection])
    relabel = "(label) => { if (label) draw.teacher.relabel(label); return [null]; }"
    draw.on(move.input, relabel, [move], [move])
    draw.on(names.submit, "(text) => draw.teacher.addClasses(text)", [names], [names])
    draw.ask(save_file.click, STATE, download, "(file) => app.download(file)")
    start = "(setup) => app.trigger('setup', { setup, start: true })"
    draw.ask(fine_tune.click, STATE, fine_tuning, start)
    draw.ask(train.click, STATE, training, start)

    # A reply gives choices but no values, so that a late one cannot undo a newer choice.
    shown = slot()
    outputs = [shown, see, fine_tune, train, collection, classes, move]
    replied = draw.on(draw.answer.collected, STATE, [slot()], outputs, show_collection)
    values = """(shown, label, name) => [
        draw.teacher.shown(shown) === label ? update({}) : draw.teacher.label,
        draw.teacher.chosen === name ? update({}) : draw.teacher.chosen,
        draw.teacher.isCurrent(shown) ? shown.thumbnails : update({}),
    ]"""
    fields = [classes, collection]
    draw.on(replied.success, values, [shown, *fields], [*fields, thumbnails])


def show_collection(caller: Caller, state: dict[str, Any]) -> tuple[Any, ...]:
    """Which buttons are offered and, in Teach it, the collection's classes and drawings."""
    name, run = state["collection"], str(state["run"]).partition("/")[0]
    entries = caller.access.collections.entries(name)
    keys = gallery.by_class(entries, state["named"])
    drawn = {label for label in keys if keys[label]}
    can_fine_tune = False
    with contextlib.suppress(UserError):  # it has been deleted, and the page will soon know
        parent = store.read(_folder(caller, state))
        can_fine_tune = parent.ink and not drawn.isdisjoint(parent.classes)
    offers = (
        gr.update(visible=bool(drawn)),
        gr.update(visible=can_fine_tune, value=f"Fine-tune {run}"),
        gr.update(
            value="Train a new model on only these" if can_fine_tune else "Train on these",
            variant="secondary" if can_fine_tune else "primary",
        ),
    )
    if not state["isTeaching"]:
        return {}, *offers, *[gr.skip()] * 3
    thumbnails = gallery.thumbnails(entries, keys, state["whole"])
    return (
        {"collection": name, "turn": state["turn"], "labels": list(keys), "thumbnails": thumbnails},
        *offers,
        gr.update(choices=list(dict.fromkeys([*caller.access.collections.names(), name]))),
        gr.update(choices=[(f"{label} ({len(keys[label])})", label) for label in keys]),
        gr.update(choices=list(keys)),
    )


def training(caller: Caller, state: dict[str, Any]) -> dict[str, Any]:
    return _plan(caller, state, {"model": "QuickNet"}, least=2)


def fine_tuning(caller: Caller, state: dict[str, Any]) -> dict[str, Any]:
    return _plan(caller, state, {"from": _folder(caller, state).name}, least=1)


def _folder(caller: Caller, state: dict[str, Any]) -> Path:
    folder = Models().folder(caller, state["run"])
    assert folder is not None  # only a live model has none
    return folder


def _plan(caller: Caller, state: dict[str, Any], setup: dict, least: int) -> dict[str, Any]:
    keys = gallery.by_class(caller.access.collections.entries(state["collection"]), state["named"])
    if empty := [label for label in keys if not keys[label]]:
        raise UserError(f"“{empty[0]}” has no drawings yet.")
    if len(keys) < least:
        raise UserError("It needs two classes to tell apart.")
    return setup | {"data": f"collection:{state['collection']}"}


def download(caller: Caller, state: dict[str, Any]) -> dict[str, str]:
    if state["collection"] not in caller.access.collections.names():
        raise UserError("This collection has no drawings yet.")
    file = caller.access.collections.path(state["collection"])
    return {"name": file.name, "text": file.read_text("utf-8", "replace")}
