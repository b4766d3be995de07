"""The Train tab: a module's source, its diagram, the settings, and the curves."""

from typing import Any

import gradio as gr

from mnist_app.errors import UserError
from mnist_app.hosting.visitors import KEEP_HOURS
from mnist_app.lessons import LESSONS
from mnist_app.runs.recipe import SETTINGS
from mnist_app.sharing import pytorch
from mnist_app.ui.components.curves import Curves
from mnist_app.ui.components.network import Network
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train import actions, editor, form, setups
from mnist_app.ui.train.classroom import classroom
from mnist_app.ui.train.form import SMALL, chooser
from mnist_app.ui.train.results import Results
from mnist_app.ui.train.share import share_section
from mnist_app.ui.train.wiring import button, html, script, section

MAIN_SETTINGS = ("epochs", "lr", "batch_size")
TERMS = (
    "Your runs here go {hours} hours after your last visit, or when the server restarts. Export "
    "one to keep it. A model may have {limits.parameters:,} parameters and take {limits.seconds} "
    "seconds."
)


def train_tab(page: Page, tab: gr.Tab) -> None:
    site, shell = page.site, page.shell

    with gr.Row(elem_id="controls", equal_height=True):
        fields: form.Fields = {
            name: chooser(name.title(), scale=2, min_width=160) for name in ("model", "data")
        }
        fields |= {name: form.setting(name) for name in MAIN_SETTINGS}
        train = gr.Button("Train", variant="primary", min_width=120, elem_id="train-button")
        stop = gr.Button("Stop", scale=0, min_width=90, elem_id="stop-button")

    with gr.Column(elem_id="bench"):
        with gr.Column(elem_id="module"):
            source = gr.Code(
                language="python", label="Source", wrap_lines=True, elem_id="module-source"
            )
            remark, problems = html("remark"), html("problems")
            with gr.Row(elem_id="arguments"):
                arguments = [gr.Textbox(visible=False, **SMALL) for _ in range(form.MAX_ARGUMENTS)]
            with gr.Row(visible=False) as builder:
                fields |= form.builders_fields()
        with gr.Column(elem_id="watch"):
            Curves(feed="(show) => mnistTrain.then((train) => train.onCurves(show))")
        network = Network(None, height=265, elem_id="network")
        with gr.Column(elem_id="result"):
            results = Results(page)

    if site.hand_ins:
        classroom(page, results, site.hand_ins)
    with section(page, "more", "More settings"):
        with gr.Row():
            fields |= {
                name: form.setting(name, 200) for name in SETTINGS if name not in MAIN_SETTINGS
            }
        with gr.Row():
            fields["name"] = gr.Textbox(label="Run name", placeholder="Automatic", **SMALL)
            fields["vary"] = chooser("Change one thing")
            fields["values"] = gr.Textbox(
                label="Over these values", placeholder="0.1, 0.01", **SMALL
            )
        nearby = html("settings-problems")
        with gr.Row():
            train_too, link, reset = map(button, ("Train with these", "Copy a link", "Reset"))
        address = gr.Textbox(label="Link to this set-up", visible=False, elem_id="link")
    results.sections()
    if not site.public:
        share_section(page, results)
    with section(page, "layers", "print(model) and torchinfo"), gr.Row():
        printed, summary = (
            gr.Code(label=t, wrap_lines=False) for t in ("print(model)", "torchinfo")
        )
    with section(page, "loop", "The training loop, as a script"):
        loop = gr.Code(language="python", label="train.py", max_lines=40, elem_id="loop-source")
    with section(page, "lessons", "Lessons"):
        _lessons(page)
    if site.public:
        gr.Markdown(TERMS.format(hours=KEEP_HOURS, limits=site.limits), elem_id="terms")

    # The browser holds what was typed (web/train/train.js), and the handlers get it from there.
    sent, reply = slot(), slot()
    for key, field in fields.items():
        # A text box fires `input` for keys alone, and would miss what is pasted.
        typed = field.change if isinstance(field, gr.Textbox) else field.input
        page.on(typed, None, [field], js=script("type", key))
    for place, field in enumerate(arguments):
        page.on(field.change, None, [field], js=script("typeArgument", str(place)))
    page.on(source.input, None, [source], js=script("edit"))
    defaults = {key: field.value for key, field in fields.items() if key.startswith("build.")}
    fill = f"async () => (await mnistTrain).values({list(fields)}, {defaults})"
    page.on(shell.fill, None, [], list(fields.values()), fill)
    page.on(shell.ready, None, js=script("begin", *SETTINGS))
    page.on(shell.setup, None, js=script("load"))
    page.on(reset.click, None, js=script("reset"))
    page.on(link.click, None, [], [address], script("link"))
    page.on(tab.select, None, js=script("poll"))
    notices = [remark, address, builder]
    page.on(shell.notices, None, [], notices, script("notices"))

    def refresh(caller: Caller, view: Any) -> dict[Any, Any]:
        typed = setups.checked(view["setup"])
        updates, defaults = form.describe(typed, caller.access)
        news = {"turn": view["turn"], "arguments": defaults, "source": editor.source(caller, typed)}
        return {reply: news} | {fields[key]: update for key, update in updates.items()}

    refreshed = page.on(shell.edited, refresh, [sent], [reply, *fields.values()], script("saved"))
    shown = [source, fields["model"], *arguments]
    page.on(refreshed.success, None, [reply], shown, script("showModel"))

    async def check(caller: Caller, view: Any) -> dict[Any, Any]:
        typed = setups.checked(view["setup"])
        said, found, is_pending = await editor.check(caller, typed)
        updates: dict[Any, Any] = {
            problems: said,
            nearby: said * ("notice error" in said),
            pending: [is_pending],
        }
        if not is_pending:
            updates[network] = found and found.diagram
            updates[printed] = found.printed if found else ""
            updates[summary] = found.summary if found else ""
            updates[loop] = _script(caller, typed, found) if "loop" in view["open"] else ""
        return updates

    pending = slot()
    findings = [problems, nearby, pending, network, printed, summary, loop]
    checked = page.on([shell.edited, shell.check], check, [sent], findings, script("saved"))
    page.on(checked.success, None, [pending], js="([again]) => again && app.trigger('check')")

    if not site.public:  # there, no handler that takes code exists at all
        draft = slot()
        kept = page.on(shell.save, editor.save, [draft], [draft], script("draft"))
        page.on(kept.success, None, [draft], js=script("onSaved"))

    outcome = gr.Textbox(visible=False)
    presses = [train.click, train_too.click, shell.start]
    presses += [field.submit for field in fields.values() if isinstance(field, gr.Number)]
    started = page.on(presses, actions.start, [sent], [outcome], script("starting"))
    page.on(started.then, None, [outcome], js=script("onStarted"))
    page.on(started.failure, None, js=script("settled"))
    stopped = page.on(stop.click, actions.stop, js=script("stopping"))
    page.on(stopped.then, None, js=script("poll"))


def _script(caller: Caller, typed: setups.Typed, found: Any) -> str:
    if not found or found.checkup.errors:
        return "# Mend the problem above to see the script."
    try:
        request = next(iter(setups.requests_of(typed, caller.access).values()))
        return pytorch.script(request, found.checkup.wiring)
    except UserError as error:
        return f"# {caller.site.wording(error)}"


def _lessons(page: Page) -> None:
    for lesson in LESSONS:
        with gr.Accordion(f"{lesson.title}: {lesson.question}", open=False):
            with gr.Row():
                for label, keys in lesson.links.items():
                    page.on(
                        button(label).click, None, js=script("follow", *map("=".join, keys.items()))
                    )
            gr.Markdown(lesson.look_for)
