"""The pad as a notebook widget. It talks through the kernel, so it needs no port or proxy."""

from functools import partial
from typing import Any

from anywidget import AnyWidget
from torch import nn
from traitlets import Dict, Unicode

from mnist_app import web
from mnist_app.adopting import live
from mnist_app.adopting.scaling import Scaling
from mnist_app.errors import UserError
from mnist_app.reading.answer import read_strokes
from mnist_app.reading.for_pad import for_pad


class Pad(AnyWidget):
    _esm = f"export default (await {web.module('notebook/widget.js')}).default;"
    _css = web.read("pad/pad.css", "pad/answer.css", "notebook/widget.css")
    html = Unicode(web.read("pad/pad.html", "pad/answer.html")).tag(sync=True)
    about = Dict().tag(sync=True)

    def __init__(self, model: nn.Module, given: Scaling | None):
        self.model, self.given = model, given
        self.predictor, self.weights = live.predictor(model, given), live.fingerprint(model)
        super().__init__(about=self._about())
        self.on_msg(self._answer)

    def __repr__(self) -> str:
        return "A drawing pad. Run this cell to use it."

    def _about(self) -> dict[str, Any]:
        wiring = self.predictor.classifier.wiring
        return {"warning": self.predictor.warning, "scaling": str(Scaling.of(wiring))}

    def _answer(self, widget: AnyWidget, message: dict[str, Any], buffers: object) -> None:
        try:
            self.send({"id": message["id"], "reading": self._read(message["strokes"])})
        except UserError as error:
            self.send({"id": message["id"], "error": str(error)})

    def _read(self, strokes: object) -> dict[str, Any]:
        if (weights := live.fingerprint(self.model)) != self.weights:  # it has been trained since
            self.predictor, self.weights = live.predictor(self.model, self.given), weights
            self.about = self._about()
        with live.same_random_state():
            return for_pad(partial(read_strokes, strokes), None, self.predictor)
