"""With `--hand-in`: the form by which a student gives a run to the teacher."""

from typing import Any

import gradio as gr

from mnist_app.errors import UserError
from mnist_app.hosting.hand_in import HandIns
from mnist_app.runs import store, wording
from mnist_app.runs.record import Run
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train.editor import notice
from mnist_app.ui.train.form import SMALL, chooser
from mnist_app.ui.train.results import Results
from mnist_app.ui.train.wiring import button, html

TERMS = (
    "Your teacher gets the run’s source, weights and scores, and any drawings that it learnt from."
)
# The run that the student chose here, or else the one that is shown, or else their newest.
CHOOSE = """(ids, picked, about) =>
    [picked, about?.id, ids?.[0]].find((id) => ids?.includes(id)) ?? null"""


def classroom(page: Page, results: Results, hand_ins: HandIns) -> None:
    with gr.Accordion("Hand in a run", open=True, elem_id="hand-in") as form:
        run_id = chooser("Run to hand in", info=TERMS, elem_id="hand-in-run")
        with gr.Row():
            student = gr.Textbox(label="Your name", **SMALL)
            note = gr.Textbox(label="A short note", scale=3, **SMALL)
        send, said = button("Hand in", variant="primary"), html("hand-in-status")
    ids, picked = slot(), gr.Textbox(visible=False)

    def offer_runs(caller: Caller) -> tuple[Any, ...]:
        runs, sent = own_runs(caller), hand_ins.sent_from(caller.access.shelf)
        return (
            gr.update(visible=not caller.site.is_owner(caller.key)),
            gr.update(choices=[(title(name, run), run.id) for name, run in runs.items()]),
            [run.id for run in runs.values()],
            "".join(
                notice(f"{name} is with your teacher.", "note", "Handed in")
                for name, run in runs.items()
                if run.id in sent
            ),
        )

    def hand_in(caller: Caller, run_id: Any, student: Any, note: Any) -> None:
        if not run_id:
            raise UserError("Train a run first, and choose it here.")
        if not (folder := caller.access.shelf.with_id(str(run_id))):
            raise UserError("That run is gone. Choose another.")
        hand_ins.add(caller.access.shelf, folder, str(student or ""), str(note or ""))

    sent = page.on(send.click, hand_in, [run_id, student, note], trigger_mode="once")
    for cause in (page.shell.runs, sent.success):
        offered = page.on(cause, offer_runs, [], [form, run_id, ids, said])
        page.on(offered.success, None, [ids, picked, results.about], [run_id], CHOOSE)
    page.on(run_id.input, None, [run_id], [picked], "(id) => id")
    forgotten = page.on(page.shell.another, None, [], [picked], "() => ''")
    page.on(forgotten.then, None, [ids, picked, results.about], [run_id], CHOOSE)


def own_runs(caller: Caller) -> dict[str, Run]:
    """Those that can be handed in, the newest first."""
    shelf = caller.access.shelf
    runs = sorted(shelf.read_all()[0].items(), key=lambda item: item[1].created, reverse=True)
    return {name: run for name, run in runs if run.scored and name not in shelf.shared}


def title(name: str, run: Run) -> str:
    drawings = ", with your drawings" if store.has_own_data(run) else ""
    return f"{name}: {wording.score(run)}{drawings}"
