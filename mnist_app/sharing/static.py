"""The files of a static Space: a page that reads drawings in the visitor's browser."""

import html
import json
from pathlib import Path

from torch import Tensor, nn

from mnist_app.data.generated import templates
from mnist_app.data.generated.forms import SEVEN
from mnist_app.ink import pen
from mnist_app.paths import PACKAGE
from mnist_app.reading.doubt import is_unsure
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import Predictor
from mnist_app.sharing import onnx_model
from mnist_app.sharing.pytorch import fill
from mnist_app.sharing.spaces import readme

# To upgrade, change the version and give each file's new hash:
#     openssl dgst -sha384 -binary FILE | base64
RUNTIME_VERSION = "1.31.1"
RUNTIME_URL = f"https://cdn.jsdelivr.net/npm/onnxruntime-web@{RUNTIME_VERSION}/dist/"
RUNTIME_FILES = {
    "script": (
        "ort.wasm.min.js",
        "sha384-tNxIwEqSlcdvKtUte98AsccPbDKM958LBXB/+3BLS42TTihXHKTWgdqPqXI/lot8",
    ),
    "mjs": (
        "ort-wasm-simd-threaded.mjs",
        "sha384-L9olMNCg9w3FaNhr+m7EAeeiUpM5zy2Nlh6APnoogtFXjsL4ZZZRXlYhSVJc1r3j",
    ),
    "wasm": (
        "ort-wasm-simd-threaded.wasm",
        "sha384-bQJgW/bZhNOlc9KU45Zu0dyd0EFfNpkOZjfHyH/90dkZQSBBGkFTsAJaabSyYA4Z",
    ),
}
STATIC_FILES = [
    "pad/canvas.js",
    "pad/answer.js",
    "pad/boxes.js",
    "pad/reader.js",
    "pad/samples.js",
    "pad/pad.css",
    "pad/favicon.svg",
    "static/static.js",
    "static/static.css",
]


class StrokeReader(nn.Module):
    """The pen and a model in one graph, so that a web page needs no normaliser of its own."""

    def __init__(self, predictor: Predictor):
        super().__init__()
        self.predictor = predictor

    def forward(self, segments: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # (S, 2, 2)
        image = pen.draw(segments[None])  # (1, 1, 28, 28)
        probabilities = self.predictor(image)[0]  # (classes,)
        return probabilities, image, is_unsure(probabilities.amax(dim=0), self.predictor.threshold)


def files(run_folder: Path) -> dict[str, bytes]:
    runtime = {
        kind: {"url": RUNTIME_URL + name, "integrity": integrity}
        for kind, (name, integrity) in RUNTIME_FILES.items()
    }
    script = runtime.pop("script")
    page = fill(
        "index.html",
        title=html.escape(run_folder.name),
        accuracy=wording.score(store.read(run_folder)),
        pad=(PACKAGE / "web/pad/pad.html").read_text("utf-8"),
        script_url=script["url"],
        script_hash=script["integrity"],
        runtime=json.dumps(runtime),
    )
    return {
        "README.md": readme(
            run_folder,
            short_description="Draw, and a neural network reads it",
            sdk="static",
            app_file="index.html",
        ),
        "index.html": page,
        "model.onnx": _stroke_reader(run_folder),
        **{Path(name).name: (PACKAGE / "web" / name).read_bytes() for name in STATIC_FILES},
    }


def _stroke_reader(run_folder: Path) -> bytes:
    reader = StrokeReader(store.load(run_folder)).eval()
    segments = templates.sample(SEVEN, 1)[0]
    outputs = ["probabilities", "image", "unsure"]
    return onnx_model.convert(run_folder, reader, "segments", segments, outputs)
