"""The export formats. The command line and the page both offer what is listed here."""

from typing import NamedTuple


class Format(NamedTuple):
    label: str
    summary: str
    module: str  # its `files` makes the export; named, not imported, as `--help` reads this table


FORMATS = {
    "pytorch": Format("PyTorch project", "source, weights and scripts", "pytorch"),
    "onnx": Format("ONNX model", "one file for any language", "onnx_model"),
    "static": Format("Static Space", "a page to draw and train on, free to host", "static"),
    "space": Format("Gradio Space", "this whole app, opening on the run", "spaces"),
}
