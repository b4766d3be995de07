"""The pad as a notebook widget. It talks through the kernel, so it needs no port or proxy."""

from collections.abc import Callable
from functools import partial
from typing import Any

from anywidget import AnyWidget
from IPython.display import display
from torch import nn
from traitlets import Dict, Unicode

from mnist_app import web
from mnist_app.adopting import live
from mnist_app.adopting.scaling import Scaling
from mnist_app.data.examples import to_bytes
from mnist_app.errors import UserError
from mnist_app.ink import pen
from mnist_app.ink.strokes import Strokes
from mnist_app.reading.answer import read_strokes
from mnist_app.reading.for_pad import for_pad
from mnist_app.runs.classifier import Predictor
from mnist_app.training.figures import data_url
from mnist_app.ui import cell
from mnist_app.watching.pictures import Redrawer


class Pad(AnyWidget):
    """`copy` gives the model as it is now, ready for drawings."""

    _esm = f"export default (await {web.module('notebook/widget.js')}).default;"
    _css = web.read("pad/pad.css", "pad/answer.css", "notebook/widget.css")
    html = Unicode().tag(sync=True)
    about = Dict().tag(sync=True)

    def __init__(self, model: nn.Module, copy: Callable[[], Predictor | Redrawer]):
        self.model, self.copy = model, copy
        self.current, self.weights = copy(), live.fingerprint(model)
        beside = (
            "notebook/redrawn.html" if isinstance(self.current, Redrawer) else "pad/answer.html"
        )
        super().__init__(about=self._about(), html=web.read("pad/pad.html", beside))
        self.on_msg(self._answer)

    def __repr__(self) -> str:
        return "A drawing pad. Run this cell to use it."

    def show(self) -> None:
        """A saved notebook keeps no widget, so a second output holds the last drawing."""
        display(self)
        self.kept = display({"text/plain": "Nothing is drawn yet."}, raw=True, display_id=True)

    def _about(self) -> dict[str, Any]:
        if isinstance(self.current, Redrawer):
            return {"scaling": str(Scaling.of(self.current.wiring))}
        scaling = str(Scaling.of(self.current.classifier.wiring))
        known = {name: getattr(self.current, name) for name in ("classes", "ink", "warning")}
        return {"scaling": scaling, **known}

    def _answer(self, widget: AnyWidget, message: dict[str, Any], buffers: object) -> None:
        try:
            if (weights := live.fingerprint(self.model)) != self.weights:  # it was trained since
                self.current, self.weights = self.copy(), weights
                self.about = self._about()
            with live.same_random_state(self.model):
                reply = (self._keep if message.get("keep") else self._read)(message["strokes"])
            self.send({"id": message["id"], "reading": reply})
        except UserError as error:
            self.send({"id": message["id"], "error": str(error)})

    def _read(self, strokes: Strokes) -> dict[str, Any]:
        if isinstance(self.current, Predictor):
            return for_pad(partial(read_strokes, strokes), None, self.current)
        image = pen.from_strokes(strokes)
        pair = {"given": image, "returned": self.current(image[None])[0]}
        return {name: data_url(to_bytes(one[0])) for name, one in pair.items()}

    def _keep(self, strokes: Strokes) -> None:
        from mnist_app.figures import stills  # Matplotlib would hold up the first answer

        if isinstance(self.current, Redrawer):
            image = pen.from_strokes(strokes)
            figure = stills.redrawn(strokes, image, self.current(image[None])[0])
        elif (reading := read_strokes(strokes, self.current)).digits:
            figure = stills.read(strokes, reading, self.current.classes)
        else:
            return
        cell.show(figure, over=self.kept)
