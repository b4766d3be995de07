"""The teacher's tab: what the class has handed in."""

import math
from typing import Any

import gradio as gr

from mnist_app import web
from mnist_app.errors import UserError
from mnist_app.hosting.hand_in import HandIn
from mnist_app.runs import wording
from mnist_app.runs.record import Point
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train import tables
from mnist_app.ui.train.wiring import button, html
from mnist_app.ui.views import render

MAX_POINTS = 60  # of a card's curve
EMPTY = "Nothing has been handed in yet. Students train a run, and press Hand in."
CURVES = "Each plot runs from 0 to 100% accuracy. The thick line is validation."
FOLLOW_BUTTONS = """element.addEventListener("click", async ({ target }) => {
    const { event, name, id } = target.dataset;
    if (event) (await mnistApp).trigger(event, event === "draw" ? name : id);
});"""
# After a reload, the tab that was open stays open.
OPEN = """async (isTeacher) => {
    if (!isTeacher || ["draw", "train"].includes(app.inTab.get("tab"))) return;
    while (!document.querySelector('[role="tab"][data-tab-id="hand-ins"]')) {
        await new Promise(requestAnimationFrame); // Gradio shows it a moment later
    }
    app.openTab("hand-ins");
}"""
# The students' address forgets the key (web/app/app.js), and Back cannot return to this page.
SIGN_OUT = "() => location.replace(location.pathname)"


def hand_ins_tab(page: Page) -> None:
    with gr.Tab("Hand-ins", id="hand-ins", visible=False) as tab:
        with gr.Row(equal_height=True):
            with gr.Column(scale=4):
                count = html("class-count")
            csv_button, sign_out = button("Download the hand-ins as CSV"), button("Sign out")
        cards = gr.HTML(
            css_template=web.read("hand_ins/cards.css"),
            js_on_load=FOLLOW_BUTTONS,
            apply_default_css=False,
            elem_id="class-plot",
        )
        table = gr.Dataframe(interactive=False, show_label=False, elem_id="hand-ins")

    def offer_hand_ins(caller: Caller) -> tuple[Any, bool]:
        is_teacher = caller.site.is_owner(caller.key)
        return gr.update(visible=is_teacher), is_teacher

    def list_hand_ins(caller: Caller) -> Any:
        if not caller.site.is_owner(caller.key):
            return gr.skip()
        found = _handed_in(caller)
        drawn = render("hand_ins/cards.html", cards=map(card, found))
        return summary(found), drawn, tables.cells(listing(found))

    def hand_ins_csv(caller: Caller) -> dict[str, str]:
        return {"name": "hand-ins.csv", "text": tables.as_csv(listing(_handed_in(caller)))}

    is_teacher, file = gr.Checkbox(visible=False), slot()
    offered = page.on(page.shell.ready, offer_hand_ins, [], [tab, is_teacher])
    page.on(offered.success, None, [is_teacher], js=OPEN)
    page.on([page.shell.runs, tab.select], list_hand_ins, [], [count, cards, table])
    made = page.on(csv_button.click, hand_ins_csv, [], [file])
    page.on(made.success, None, [file], js="app.download")
    page.on(sign_out.click, None, js=SIGN_OUT)


def summary(found: list[HandIn]) -> str:
    if not found:
        return EMPTY
    damaged = sum(one.run is None for one in found)
    return f"<b>{len(found)} handed in{f', {damaged} damaged' if damaged else ''}.</b> {CURVES}"


def card(one: HandIn) -> dict[str, str]:
    shown = {"name": one.name, "student": one.student, "problem": one.problem}
    if not (run := one.run):
        return shown
    epochs = max((point.epoch for point in run.curves.training), default=0)
    return shown | {
        "id": run.id,
        "score": f"{wording.score(run)}; data: {wording.data(run)}",
        "model": run.model,
        "length": f"{round(epochs, 1):g} epoch{'s' * (round(epochs, 1) != 1)}",
        "training": _line(run.curves.training, epochs),
        "validation": _line(run.curves.validation, epochs),
    }


def listing(found: list[HandIn]) -> tables.Table:
    """A row for each, with its score beside what that score rests on."""
    rows = [_row(one) for one in found]
    titles = dict.fromkeys(title for row in [{"Run": ""}, *rows] for title in row)
    return [list(titles), *([row.get(title, "") for title in titles] for row in rows)]


def _row(one: HandIn) -> dict[str, str]:
    run, slip = one.run, one.slip
    return {
        "Run": one.name,
        "Student": slip.student if slip else "",
        "Test": "" if run else "Damaged",
        "Test images": str(run.test_count) if run and run.test_accuracy is not None else "",
        "Data": "",
        "Note": slip.note if slip else "",
        "Handed in (UTC)": f"{slip.handed_in:%Y-%m-%d %H:%M}" if slip else "",
        "Browser": slip.visitor[:6] if slip else "",
    } | (tables.facts(run) if run else {"Diagnosis": one.problem})


def _line(points: list[Point], epochs: float) -> str:
    """In a square of 100, ending at the last point. That comes twice, so one alone is a dot."""
    every = math.ceil(len(points) / MAX_POINTS) or 1
    kept = points[::every] + points[-1:]
    return " ".join(
        f"{100 * point.epoch / (epochs or 1):.1f},{100 - 100 * point.accuracy:.1f}"
        for point in kept
        if point.accuracy is not None
    )


def _handed_in(caller: Caller) -> list[HandIn]:
    if not (caller.site.hand_ins and caller.site.is_owner(caller.key)):
        raise UserError("This is for the teacher.")
    return caller.site.hand_ins.read_all()
