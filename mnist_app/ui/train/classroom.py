"""With `--hand-in`: a student's form, and the teacher's view of what has come in."""

import contextlib
from typing import Any

import gradio as gr
import pandas as pd

from mnist_app.errors import UserError
from mnist_app.hosting.hand_in import HandIns
from mnist_app.runs import store
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train import tables
from mnist_app.ui.train.actions import folder_of
from mnist_app.ui.train.editor import notice
from mnist_app.ui.train.form import SMALL
from mnist_app.ui.train.results import Results
from mnist_app.ui.train.wiring import button, html


def classroom(page: Page, results: Results, hand_ins: HandIns) -> None:
    with gr.Accordion("Hand in the run that is shown", open=True) as students:
        with gr.Row():
            student = gr.Textbox(label="Your name", **SMALL)
            note = gr.Textbox(label="A short note", scale=3, **SMALL)
        send, said = button("Hand in", variant="primary"), html("hand-in-status")
    with gr.Accordion("Handed in", open=True, visible=False) as teachers:
        table = results.clickable_table("hand-ins", "Click a run to show it, or to draw for it")
        plot = gr.LinePlot(x="epoch", y="validation accuracy", color="run", elem_id="class-plot")
        csv_button = button("Download the hand-ins as CSV")

    def hand_in(caller: Caller, about: Any, student: Any, note: Any) -> str:
        try:
            folder = folder_of(caller, about)
            hand_ins.add(caller.access.shelf, folder, str(student or ""), str(note or ""))
        except UserError as error:
            return notice(caller.site.wording(error), "error")
        return notice(
            f"{folder.name} is with your teacher, with any drawings that it learnt from.",
            "note",
            "Handed in",
        )

    def list_hand_ins(caller: Caller) -> dict[Any, Any]:
        if not caller.site.is_owner(caller.key):
            return {teachers: gr.update(visible=False)}
        runs, rows = _handed_in(hand_ins)
        points = [
            (p.epoch, p.accuracy, name) for name in runs for p in runs[name].curves.validation
        ]
        return {
            students: gr.update(visible=False),
            teachers: gr.update(visible=True),
            table: tables.cells(rows),
            plot: pd.DataFrame(points, columns=["epoch", "validation accuracy", "run"]),
        }

    def hand_ins_csv(caller: Caller, _: object) -> dict[str, str]:
        if not caller.site.is_owner(caller.key):
            raise UserError("This is for the teacher.")
        return {"name": "hand-ins.csv", "text": tables.as_csv(_handed_in(hand_ins)[1])}

    page.on(send.click, hand_in, [results.about, student, note], [said], trigger_mode="once")
    page.on([student.change, note.change], None, [], [said], "() => ''")
    page.on(page.shell.runs, list_hand_ins, [], [students, teachers, table, plot])
    results.download(csv_button, hand_ins_csv, [slot()])


def _handed_in(hand_ins: HandIns) -> tuple[dict[str, Any], tables.Table]:
    slips, runs = hand_ins.slips(), {}
    for name in sorted(slips, key=lambda name: slips[name].student.casefold()):
        with contextlib.suppress(UserError):  # Runs names a damaged one
            runs[name] = store.read(hand_ins.folder / name)
    extra = {
        name: {
            "Student": slips[name].student,
            "Test": tables.percent(runs[name].test_accuracy),
            "Note": slips[name].note,
            "Handed in (UTC)": f"{slips[name].handed_in:%Y-%m-%d %H:%M}",
            "Browser": slips[name].visitor[:6],
        }
        for name in runs
    }
    return runs, tables.everything(runs, extra)
