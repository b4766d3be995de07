"""A watched loop in a notebook. The kernel is busy with the loop, so it pushes each value."""

import json
from collections.abc import Sequence

from anywidget import AnyWidget
from IPython.display import display
from traitlets import Unicode

from mnist_app import web
from mnist_app.ui import cell
from mnist_app.ui.watch_page import value_of
from mnist_app.watching.pictures import Seen


class Widget(AnyWidget):
    _esm = f"export default (await {web.module('watch/watch.js')}).default;"
    _css = web.read("watch/watch.css")
    value = Unicode("{}").tag(sync=True)  # JSON; Jupyter is slow to search nested lists for bytes

    def __init__(self) -> None:
        super().__init__()
        self.output = display(self, display_id=True)

    def __repr__(self) -> str:
        return "The curves of a training that has not ended."

    def show(self, models: Sequence[Seen], warnings: list[str]) -> None:
        self.value = json.dumps(value_of(models, warnings))

    def end(self, models: Sequence[Seen], warnings: list[str], summary: str) -> None:
        """A saved notebook keeps no widget, so a picture takes its place. The rest is printed."""
        from mnist_app.figures import stills

        if figures := [figure for seen in models for figure in stills.of_a_loop(seen)]:
            cell.show(*figures, over=self.output)
        else:
            self.output.update({"text/plain": "There are no curves."}, raw=True)
        self.close()
