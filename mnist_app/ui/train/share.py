"""Share: put the run that is shown on Hugging Face. It is for the owner alone."""

import secrets
from typing import Any

import gradio as gr
from markupsafe import Markup

from mnist_app.errors import UserError
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train.actions import folder_of
from mnist_app.ui.train.editor import notice
from mnist_app.ui.train.form import SMALL, chooser
from mnist_app.ui.train.results import Results
from mnist_app.ui.train.wiring import button, html

KINDS = {
    "": "A free Space, or what it is already",
    "static": "A free Space",
    "space": "A Gradio Space (paid)",
    "model": "A model repository",
}


def share_section(page: Page, results: Results) -> None:
    with gr.Accordion("Share on Hugging Face", open=False, visible=False) as section:
        with gr.Row():
            name = gr.Textbox(label="Its name there", placeholder="your-name/digits", **SMALL)
            kind = chooser("As", choices=[(title, key) for key, title in KINDS.items()], value="")
            private = gr.Checkbox(label="Private")
        with gr.Row():
            prepare_button, upload_button = button("Share…"), button("Upload", variant="primary")
        said, ticket = html("share-status"), slot()
    upload_button.visible = False
    prepared: dict[str, Any] = {}  # the latest, under a ticket that only its page has

    def offer_share(caller: Caller) -> Any:
        return gr.update(visible=caller.site.may_edit(caller.key))

    def prepare_share(caller: Caller, about: Any, name: Any, kind: Any, *switches: Any) -> Any:
        from mnist_app.hosting.uploads import Upload, hub

        is_private, with_examples = (switch is True for switch in switches)
        try:
            if not caller.site.may_edit(caller.key) or kind not in KINDS:
                raise UserError(
                    "Only the owner can share. Open the address that mnist-app printed."
                )
            folder = folder_of(caller, about)
            plan = hub.plan(str(name).strip(), kind or None, is_private or None, overwrite=False)
            upload = Upload(folder, plan, with_examples)
        except UserError as error:
            return notice(error, "error"), None, gr.update(visible=False)
        prepared.clear()
        prepared[key := secrets.token_urlsafe()] = upload
        text = Markup("<b>{}</b><pre>{}</pre>").format(folder.name, upload.description)
        return text, [key], gr.update(visible=True)

    def upload_share(caller: Caller, ticket: Any) -> Any:
        try:
            is_allowed = caller.site.may_edit(caller.key) and isinstance(ticket, list) and ticket
            if not (upload := is_allowed and prepared.pop(str(ticket[0]), None)):
                raise UserError("Press Share… again, to see what will be uploaded.")
            link = Markup('<p>It is at <a href="{0}" target="_blank">{0}</a></p>')
            return link.format(upload.send()), None, gr.update(visible=False)
        except UserError as error:
            return notice(error, "error"), None, gr.update(visible=False)

    page.on(page.shell.ready, offer_share, [], [section])
    choices, outputs = [results.about, name, kind, private, results.with_examples], [said, ticket]
    outputs.append(upload_button)
    cleared = "() => ['{}', null, {{ __type__: 'update', visible: false }}]"
    page.on(prepare_button.click, None, [], outputs, cleared.format("Preparing the files…"))
    page.on(prepare_button.click, prepare_share, choices, outputs, trigger_mode="once")
    page.on(upload_button.click, None, [], [said], "() => 'Uploading…'")
    page.on(upload_button.click, upload_share, [ticket], outputs, trigger_mode="once")
    changes = [name.change, kind.input, private.input, results.with_examples.input]
    page.on(changes, None, [], outputs, cleared.format(""))
