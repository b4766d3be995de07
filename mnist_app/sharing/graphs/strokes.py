"""Put the pen in front of a model's graph, so that the static page needs no pen of its own."""

from pathlib import Path

import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mnist_app.data.generated import templates
from mnist_app.data.generated.forms import SEVEN
from mnist_app.ink import pen
from mnist_app.runs import store
from mnist_app.runs.classifier import Predictor
from mnist_app.sharing import onnx_model
from mnist_app.sharing.graphs import shipped


class Pen(nn.Module):
    def forward(self, segments: Tensor) -> Tensor:
        """Each of the (S, 5) rows is a segment's x0, y0, x1 and y1, and the pen's width."""
        return pen.draw(segments[:, :4].reshape(1, -1, 2, 2), segments[:1, 4:])  # (1, 1, 28, 28)


def trace_pen() -> onnx.ModelProto:
    example = torch.arange(15.0).view(3, 5)
    graph = onnx_model.translate(Pen().eval(), example, "segments", "image")
    # Its inner names must not meet those of the graph that follows it.
    return onnx.compose.add_prefix(graph, "pen/", rename_inputs=False, rename_outputs=False)


def with_pen(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model` takes an `image`. The result takes `segments`, and gives that image too."""
    drawing = shipped.read(shipped.PEN)[shipped.PEN]
    drawing.ir_version = model.ir_version = max(drawing.ir_version, model.ir_version)
    outputs = [model.graph.output[0].name, "image"]
    both = onnx.compose.merge_models(drawing, model, [("image", "image")], None, outputs)
    both.graph.output.reverse()  # the model's first
    return both


class OneImage(nn.Module):
    def __init__(self, predictor: Predictor):
        super().__init__()
        self.predictor = predictor

    def forward(self, image: Tensor) -> Tensor:  # (1, 1, 28, 28)
        return self.predictor(self.predictor.classifier.wiring.framed(image))[0]  # (classes,)


def stroke_reader(run_folder: Path) -> bytes:
    """The page's `model.onnx`, from `segments` to `probabilities` and `image`."""
    seven = F.pad(templates.sample(SEVEN, 1)[0].flatten(1), (0, 1), value=pen.PEN_WIDTH)
    model = OneImage(store.load(run_folder)).eval()

    def translate() -> onnx.ModelProto:
        graph = onnx_model.translate(
            model, Pen()(seven), "image", "probabilities", any_length=False
        )
        return with_pen(graph)

    return onnx_model.convert(run_folder, translate, nn.Sequential(Pen(), model), seven)
