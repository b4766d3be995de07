"""The Draw tab: the pad, its answer and the sections. And the same reading as an API."""

import json
from functools import partial
from html import escape
from typing import Any

import gradio as gr
from pydantic_core import to_json

from mnist_app import web
from mnist_app.errors import UserError
from mnist_app.lessons import LESSONS, Lesson
from mnist_app.reading import answer
from mnist_app.reading.distortion import RANGES
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.components.pad import DigitPad
from mnist_app.ui.draw.answers import lane_for
from mnist_app.ui.draw.lab import Lab
from mnist_app.ui.draw.models import LIVE, Models
from mnist_app.ui.draw.teach import teach_it
from mnist_app.ui.draw.wiring import Draw, panel
from mnist_app.ui.events import Caller, Page

SECTIONS = {
    "read": "Read",
    "teach": "Teach it",
    "compare": "Compare",
    "break": "Break it",
    "inside": "Look inside",
}
SLIDERS = {"shift": ("Shift", 1), "rotate": ("Rotation", 5), "noise": ("Noise", 0.05)}
MAX_OTHERS = 7  # compared with the chosen run
ABOUT = '<span class="muted"></span>'
TO_TRAIN = '<button type="button">Train your own</button>'
FILLED = '<div class="filled"></div>'  # by web/draw/inside.js


def draw_tab(page: Page, live: Predictor | None = None) -> None:
    """With `live`, a model that has no run folder is chosen, and there is nothing to teach."""
    models, first_run = Models(live), LIVE if live else page.site.first_run
    names = [(title, name) for name, title in SECTIONS.items() if not (live and name == "teach")]
    for lesson in LESSONS:
        if not live and any("run" in keys for keys in lesson.links.values()):
            _lesson(page, lesson)
    with gr.Column(elem_id="draw"):
        with gr.Row(elem_id="draw-top"):
            chooser = gr.Dropdown(
                [first_run], label="Model", container=False, interactive=True, elem_id="run-chooser"
            )
            about = ABOUT if live else ABOUT + TO_TRAIN
            panel(f'<div class="about">{about}</div>', elem_id="about")
            sections = gr.Radio(
                names, value="read", label="Section", container=False, elem_id="sections"
            )
        with gr.Column(elem_id="draw-pad"):
            DigitPad()
            with gr.Row(elem_id="picture-tools", elem_classes="buttons"):
                number = gr.Textbox(
                    label="Test image by its number",
                    placeholder="Test image #",
                    container=False,
                    max_lines=1,
                    html_attributes=gr.InputHTMLAttributes(enterkeyhint="go"),
                    elem_id="test-image",
                )
                picture = gr.Button("Picture", elem_id="picture-button", elem_classes="once")
                camera = gr.Button("Camera", elem_id="camera-button", elem_classes="once")
        with gr.Column(elem_id="draw-answer") as middle:
            draw = Draw(page, first_run)
        with gr.Row(elem_id="sliders", elem_classes="in-break"):
            sliders = [
                gr.Slider(*RANGES[name], value=0, step=step, label=title, min_width=220)
                for name, (title, step) in SLIDERS.items()
            ]
        side, below = gr.Column(elem_id="draw-side"), gr.Column(elem_id="draw-below")
    with below:
        panel(web.read("draw/pictures.html"))
    if not live:
        teach_it(draw, middle, side, below)
    _compare(draw, Lab(models), side, below)
    _look_inside(middle, side, below)
    _choose_model(draw, models, chooser)
    _api(page, models, first_run)

    draw.on(number.submit, "(text) => draw.pictures.openTestImage(text)", [number])
    draw.on(page.shell.image, "() => draw.drawWith(app.details.image.run, app.details.image)")
    draw.on(picture.click, "() => draw.pictures.choose()")
    draw.on(camera.click, "() => draw.pictures.photograph()")
    draw.on(sections.input, "(name) => name === draw.section || draw.open(name)", [sections])
    opened = [draw.answer.opened, page.shell.ready]
    draw.on(opened, "() => [draw.section, 0, 0, 0]", outputs=[sections, *sliders])
    distort = "(shift, rotate, noise) => draw.distort({ shift, rotate, noise })"
    draw.on([slider.change for slider in sliders], distort, sliders)


def _lesson(page: Page, lesson: Lesson) -> None:
    """A lesson that is done here shows its text here too, for as long as it is open in Train."""
    with gr.Row(visible=False, elem_classes="lesson") as text:
        gr.Markdown(f"**{lesson.question}** {lesson.look_for}")
        close = gr.Button("Close", size="sm", scale=0, min_width=70)
    train, title = "async () => (await mnistTrain)", json.dumps(lesson.title)
    page.on(page.shell.lesson, None, [], [text], f"{train}.lessons({title}).slice(1)")
    page.on(close.click, None, js=f"{train}.toggleLesson({title})")


def _choose_model(draw: Draw, models: Models, chooser: gr.Dropdown) -> None:
    shell = draw.page.shell
    draw.on(shell.draw, "() => draw.drawWith(app.details.draw)")
    changed = [shell.ready, shell.runs, draw.answer.wanted]
    draw.ask(changed, "() => [draw.wanted]", models.listing, "(reply) => draw.list(reply)")
    draw.on(chooser.input, "(name) => draw.pick(name)", [chooser])
    choices = "draw.models.map(({ name }) => [name, name])"
    show = f"() => [update({{ choices: {choices}, value: draw.name }})]"
    draw.on(draw.answer.chosen, show, outputs=[chooser])
    draw.ask(draw.answer.chosen, "() => [draw.run]", models.warning, "(reply) => draw.warn(reply)")


def _compare(draw: Draw, lab: Lab, side: gr.Column, below: gr.Column) -> None:
    with side, gr.Column(elem_classes="comparing"):
        panel("<ul></ul>", elem_id="cards")
        others = gr.Dropdown(
            label="Compare with",
            multiselect=True,
            max_choices=MAX_OTHERS,
            interactive=True,
            elem_id="compared",
        )
    with below:
        plots = '<ul><li></li><li></li><li></li></ul><p class="muted" role="status"></p>'
        panel(plots, elem_id="plots", elem_classes="in-break")
    show = """() => [update({
        choices: draw.comparison.peers.map(({ name }) => [name, name]),
        value: draw.comparison.offer(),
    })]"""
    draw.on(draw.answer.chosen, show, outputs=[others])
    draw.on(others.change, "(names) => draw.comparison.pick(names)", [others])
    measured = "(reply) => draw.comparison.measure(reply)"
    unmeasured = "() => [draw.comparison.unmeasured ?? draw.model]"
    draw.ask(draw.answer.unmeasured, unmeasured, lab.robustness, measured)


def _look_inside(middle: gr.Column, side: gr.Column, below: gr.Column) -> None:
    places = {"map": middle, "exhibits": side, "alike": side, "inside-panel": below}
    for name, column in places.items():
        with column:
            panel(FILLED, elem_id=name, elem_classes="in-inside")


def _api(page: Page, models: Models, first_run: str) -> None:
    async def predict(strokes: list, run: str = first_run) -> dict[str, Any]:
        """Read a drawing: a list of strokes, each a list of [x, y] points, y pointing down."""
        caller, read = Caller(page.site, "", "", ""), partial(answer.read_strokes, strokes)
        try:
            return (await models.use(caller, str(run), lane_for(to_json(strokes)), read)).as_json()
        except UserError as error:  # a toast renders HTML
            message = escape(page.site.wording(error), quote=False)
            raise gr.Error(message, print_exception=False) from None

    gr.api(predict, api_name="predict", concurrency_limit=None)  # the lanes are the limit
