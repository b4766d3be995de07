"""The Train tab. On the left is what will be trained, and on the right the run that is shown."""

from typing import Any

import gradio as gr

from mnist_app.errors import UserError
from mnist_app.hosting.tasks import Description
from mnist_app.hosting.visitors import KEEP_HOURS
from mnist_app.runs.recipe import SETTINGS
from mnist_app.sharing import pytorch
from mnist_app.ui.components.network import Network
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train import actions, editor, form, pictures, setups
from mnist_app.ui.train.classroom import classroom
from mnist_app.ui.train.form import SMALL, chooser
from mnist_app.ui.train.lessons import lesson_texts, lesson_titles
from mnist_app.ui.train.results import Results
from mnist_app.ui.train.share import share_section
from mnist_app.ui.train.wiring import button, html, script, section

MAIN_SETTINGS = {"epochs": 70, "lr": 100, "batch_size": 80}  # with their least widths
SHOW_REMARK = "mnistTrain.then((train) => train.showRemark());"
TERMS = (
    "Your runs here go {hours} hours after your last visit, or when the server restarts. Export "
    "one to keep it. A model may have {limits.parameters:,} parameters and take {limits.seconds} "
    "seconds."
)


def train_tab(page: Page, tab: gr.Tab) -> None:
    site, titles = page.site, lesson_titles(page)
    with gr.Column(elem_id="bench"):
        ModuleSide(page, titles)
        with gr.Column(elem_id="run"):
            results = Results(page)
            if site.hand_ins:
                classroom(page, results, site.hand_ins)
            with section(page, "data", "The data, as the model will get it"):
                preview = html("data-preview")
            if not site.public:
                share_section(page, results)
    if site.public:
        gr.Markdown(TERMS.format(hours=KEEP_HOURS, limits=site.limits), elem_id="terms")

    page.on(page.shell.preview, pictures.data_preview, [slot()], [preview], script("saved"))
    page.on(page.shell.ready, None, js=script("begin", *SETTINGS))
    page.on(tab.select, None, js=script("poll"))


class ModuleSide:
    """The browser holds what was typed (web/train/form.js), and the handlers get it from there."""

    def __init__(self, page: Page, lessons: list[gr.Button]):
        self.page = page
        self.fields: form.Fields = {}
        with gr.Column(elem_id="setup"):
            lesson_texts(page, lessons)
            self._controls()
        with gr.Column(elem_id="module"):
            self._source()
            self._folded_sections()
        self._follow_typing()
        self._follow_model()
        self._train_and_stop()

    def _controls(self) -> None:
        with gr.Row(elem_id="controls", equal_height=True):
            self.fields["model"] = chooser("Model", scale=6, min_width=170)
            self.fields["data"] = chooser("Data", scale=4, min_width=130)
            for name, width in MAIN_SETTINGS.items():
                self.fields[name] = form.setting(name, width)
            self.train = gr.Button(
                "Train",
                variant="primary",
                min_width=90,
                elem_id="train-button",
                elem_classes="once",
            )
            self.stop = gr.Button("Stop", scale=0, min_width=70, elem_id="stop-button")
        with gr.Row(visible=False, elem_id="builder") as self.builder:
            self.fields |= form.builders_fields()
        with gr.Row(visible=False) as self.freezing:
            title = SETTINGS["freeze"].title
            self.fields["freeze"] = chooser(title, multiselect=True, elem_id="freeze")

    def _source(self) -> None:
        # Read-only and empty, it has no editor yet. So its first text cannot be undone.
        self.source = gr.Code(
            language="python", label="Source", interactive=False, elem_id="module-source"
        )
        html("remark", html_template="<p></p>", js_on_load=SHOW_REMARK)
        with gr.Row():
            with gr.Column(min_width=300):
                self.problems = html("problems")
                with gr.Row(elem_id="arguments"):
                    places = range(form.MAX_ARGUMENTS)
                    self.arguments = [gr.Textbox(visible=False, **SMALL) for _ in places]
            with gr.Column(min_width=300):
                self.network = Network(None, height=210, elem_id="network")

    def _folded_sections(self) -> None:
        page, fields = self.page, self.fields
        with section(page, "more", "More settings"):
            with gr.Row():
                fields |= {name: form.setting(name, 170) for name in SETTINGS if name not in fields}
            self.nearby_problems = html("settings-problems")
            with gr.Row():
                fields["name"] = gr.Textbox(label="Run name", placeholder="Automatic", **SMALL)
                fields["vary"] = chooser("Change one thing")
                fields["values"] = gr.Textbox(
                    label="Over these values", placeholder="0.1, 0.01", **SMALL
                )
            with gr.Row():
                self.train_too = button("Train with these", elem_classes="once")
                link, reset = button("Copy a link"), button("Reset")
            self.address = gr.Textbox(label="Link to this set-up", visible=False, elem_id="link")
        with section(page, "layers", "print(model) and torchinfo"):
            self.printed = gr.Code(label="print(model)", buttons=["copy"])
            self.summary = gr.Code(label="torchinfo", buttons=["copy"])
        with section(page, "loop", "The training loop, as a script"):
            self.loop = gr.Code(language="python", max_lines=40, elem_id="loop-source")
        page.on(reset.click, None, js=script("reset"))
        page.on(link.click, None, [], [self.address], script("link"))

    def _follow_typing(self) -> None:
        """Each field tells the browser's script, which can also fill them all."""
        page, shell, fields = self.page, self.page.shell, self.fields
        for key, field in fields.items():
            # `input` would miss what is pasted in a text box, and the clearing of a list.
            is_list = isinstance(field, gr.Dropdown) and field.multiselect
            typed = field.change if is_list or isinstance(field, gr.Textbox) else field.input
            page.on(typed, None, [field], js=script("type", key))
        for place, argument in enumerate(self.arguments):
            page.on(argument.change, None, [argument], js=script("typeArgument", str(place)))
        page.on(self.source.input, None, [self.source], js=script("edit"))
        defaults = {key: field.value for key, field in fields.items() if key.startswith("build.")}
        fill = f"async () => (await mnistTrain).values({list(fields)}, {defaults})"
        page.on(shell.fill, None, [], list(fields.values()), fill)
        page.on(shell.setup, None, js=script("load"))
        sometimes_shown = [self.address, self.builder, self.freezing]
        page.on(shell.notices, None, [], sometimes_shown, script("notices"))

    def _follow_model(self) -> None:
        """After each change, the text is saved, and then the form and the check-up catch up."""
        page, shell = self.page, self.page.shell
        self.reply, self.pending = slot(), slot()
        if not page.site.public:  # there, no handler that takes code exists at all
            draft = slot()
            kept = page.on(shell.save, editor.save, [draft], [draft], script("draft"))
            page.on(kept.success, None, [draft], js=script("onSaved"))
            page.on(kept.failure, None, js=script("onUnreached"))

        outputs: list[Any] = [self.reply, *self.fields.values()]
        refreshed = page.on(shell.edited, self.refresh, [slot()], outputs, script("saved"))
        outputs = [self.source, self.fields["model"], *self.arguments]
        page.on(refreshed.success, None, [self.reply], outputs, script("showModel"))

        outputs = [self.problems, self.nearby_problems, self.pending, self.network]
        outputs += [self.fields["freeze"], self.printed, self.summary, self.loop]
        triggers = [shell.edited, shell.check]
        checked = page.on(triggers, self.check, [slot()], outputs, script("saved"))
        page.on(checked.success, None, [self.pending], js=script("onChecked"))

    def _train_and_stop(self) -> None:
        page, refusal = self.page, gr.Textbox(visible=False)
        presses = [self.train.click, self.train_too.click, page.shell.start]
        settings = (self.fields[name] for name in SETTINGS)
        presses += [field.submit for field in settings if isinstance(field, gr.Textbox)]
        started = page.on(presses, actions.start, [slot()], [refusal], script("starting"))
        page.on(started.success, None, [refusal], js=script("onStarted"))
        page.on(started.failure, None, js=script("settled"))
        stopped = page.on(self.stop.click, actions.stop, js=script("stopping"))
        page.on(stopped.success, None, js=script("poll"))

    def refresh(self, caller: Caller, view: Any) -> dict[Any, Any]:
        typed = setups.checked(view["setup"])
        updates, defaults = form.describe(typed, caller.access)
        news = {"turn": view["turn"], "arguments": defaults, "source": editor.source(caller, typed)}
        return {self.reply: news} | {self.fields[key]: update for key, update in updates.items()}

    async def check(self, caller: Caller, view: Any) -> dict[Any, Any]:
        typed = setups.checked(view["setup"])
        said, found, is_pending = await editor.check(caller, typed)
        updates: dict[Any, Any] = {
            self.problems: said,
            self.nearby_problems: said if "notice error" in said else "",
            self.pending: [is_pending],
        }
        if is_pending:
            return updates
        frozen = typed.get("freeze", "").replace(",", " ").split()
        layers = dict.fromkeys([*(found.layers if found else ()), *frozen])
        return updates | {
            self.network: found and found.diagram,
            self.fields["freeze"]: gr.update(choices=list(layers)),
            self.printed: found.printed if found else "",
            self.summary: found.summary if found else "",
            self.loop: _script(caller, typed, found) if "loop" in view["open"] else "",
        }


def _script(caller: Caller, typed: setups.Typed, found: Description | None) -> Any:
    if not found or found.checkup.errors:
        return "# Mend the problem above to see the script."
    try:
        request = next(iter(setups.requests_of(typed, caller.access).values()))
        text = pytorch.script(request, found.checkup.wiring)
    except UserError as error:
        return f"# {caller.site.wording(error)}"
    return gr.update(value=text, label=f"train_{request.blueprint.main.rpartition('.')[2]}.py")
