"""A watched loop in a notebook. The kernel is busy with the loop, so it pushes each value."""

import json
from typing import Any

from anywidget import AnyWidget
from traitlets import Unicode

from mnist_app import web


class Widget(AnyWidget):
    _esm = f"export default (await {web.module('watch/watch.js')}).default;"
    _css = web.read("watch/watch.css")
    value = Unicode("{}").tag(sync=True)  # JSON; Jupyter is slow to search nested lists for bytes

    def __repr__(self) -> str:
        return "The curves of a training. Run this cell to see them."

    def show(self, value: dict[str, Any]) -> None:
        self.value = json.dumps(value)
