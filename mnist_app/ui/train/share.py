"""Share: put the run that is shown on Hugging Face. It is for the owner alone."""

import secrets
from typing import TYPE_CHECKING, Any

import gradio as gr
from markupsafe import Markup

from mnist_app.errors import UserError
from mnist_app.ui.events import Caller, Page, slot
from mnist_app.ui.train.form import SMALL, chooser
from mnist_app.ui.train.results import Results
from mnist_app.ui.train.setups import folder_of
from mnist_app.ui.train.wiring import button, html

if TYPE_CHECKING:
    from mnist_app.hosting.uploads import Upload

KINDS = {
    "": "A free Space, or what it is already",
    "static": "A free Space",
    "space": "A Gradio Space (paid)",
    "model": "A model repository",
}
OWNER_ONLY = "Only the owner can share. Open the address that mnist-app printed."
CHANGED = "Something has changed, so nothing was uploaded. Press Share… again, to see what will be."
HIDE = "{ __type__: 'update', visible: false }"
# The description and Upload appear only if the fields still hold what was asked about.
OFFER = f"""(offer, ...fields) => JSON.stringify(offer.fields) === JSON.stringify(fields)
    ? [offer.description, {{ __type__: 'update', visible: true }}]
    : ['That changed meanwhile. Press Share… again.', {HIDE}]"""


class Shares:
    """Both steps get the fields as they are on the screen: the run, the name there, the kind,
    Private, and whether the examples go too."""

    def __init__(self) -> None:
        self.prepared: dict[str, tuple[tuple, Upload]] = {}  # the latest, under its ticket

    def prepare_share(self, caller: Caller, *fields: Any) -> dict[str, Any]:
        from mnist_app.hosting.uploads import Upload, hub

        about, name, kind, private, with_examples = fields
        if not caller.site.may_edit(caller.key) or str(kind) not in KINDS:
            raise UserError(OWNER_ONLY)
        folder = folder_of(about, caller.access)
        plan = hub.plan(str(name).strip(), kind or None, private is True or None, overwrite=False)
        upload, ticket = Upload(folder, plan, with_examples is True), secrets.token_urlsafe()
        self.prepared = {ticket: (fields, upload)}
        description = Markup("<b>{}</b><pre>{}</pre>").format(folder.name, upload.description)
        return {"ticket": ticket, "fields": fields, "description": description}

    def upload_share(self, caller: Caller, offer: Any, *fields: Any) -> str:
        if not caller.site.may_edit(caller.key):
            raise UserError(OWNER_ONLY)
        ticket = str(offer.get("ticket")) if isinstance(offer, dict) else ""
        asked, upload = self.prepared.pop(ticket, (None, None))
        if not upload or fields != asked:
            raise UserError(CHANGED)
        folder = folder_of(fields[0], caller.access)  # it may have been deleted in another tab
        link = Markup('<p>{0} is at <a href="{1}" target="_blank">{1}</a></p>')
        return link.format(folder.name, upload.send())


def share_section(page: Page, results: Results) -> None:
    with gr.Accordion("Share on Hugging Face", open=False, visible=False) as section:
        with gr.Row():
            name = gr.Textbox("", label="Its name there", placeholder="your-name/digits", **SMALL)
            kind = chooser("As", choices=[(title, key) for key, title in KINDS.items()], value="")
            private = gr.Checkbox(label="Private")
        with gr.Row():
            prepare, upload = button("Share…"), button("Upload", variant="primary", visible=False)
        said = html("share-status")

    def offer_share(caller: Caller) -> Any:
        return gr.update(visible=caller.site.may_edit(caller.key))

    page.on(page.shell.ready, offer_share, [], [section])
    withdraw = f"() => ['', {HIDE}]"
    changes = [name.change, kind.change, private.input, results.with_examples.input]
    page.on([*changes, page.shell.another, prepare.click], None, [], [said, upload], withdraw)

    shares, offer = Shares(), slot()
    fields = [results.about, name, kind, private, results.with_examples]
    prepared = page.on_press(prepare, shares.prepare_share, fields, [offer], "Preparing the files…")
    page.on(prepared.success, None, [offer, *fields], [said, upload], OFFER)
    sent = page.on_press(upload, shares.upload_share, [offer, *fields], [said], "Uploading…")
    page.on(sent.success, None, [], [upload], f"() => ({HIDE})")
    page.on(sent.failure, None, [], [said, upload], withdraw)
