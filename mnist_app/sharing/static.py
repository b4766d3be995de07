"""The files of a static Space: a page that reads drawings and trains in the visitor's browser."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2

from mnist_app import web
from mnist_app.data.classes import DIGITS
from mnist_app.handwriting import grouping, layout, marks, piece, symbol, tall_marks
from mnist_app.ink import pen, strokes
from mnist_app.reading import choice, doubt, number, text
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.recipe import SETTINGS
from mnist_app.sharing import notebook, static_training
from mnist_app.sharing.graphs.strokes import stroke_reader
from mnist_app.sharing.plan import Plan
from mnist_app.sharing.spaces import readme
from mnist_app.training import calibration, curves, figures, following, loop, scoring

# To upgrade, change the version and give each file's new hash:
#     openssl dgst -sha384 -binary FILE | base64
RUNTIME_VERSION = "1.31.1"
RUNTIME_URL = f"https://cdn.jsdelivr.net/npm/onnxruntime-web@{RUNTIME_VERSION}/dist/"
RUNTIME_FILES = {
    "script": (
        "ort.wasm.min.mjs",
        "sha384-Vo83xJ0b4xRW+799QzqOViZ2AdoasAnbfsI9UCyxkEGv/8dtIqcHTZ4EJOlDMcfc",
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
# The page's scripts repeat what these modules do, and take their constants from them.
READING = (choice, doubt, grouping, layout, marks, number, pen, piece, strokes, symbol, tall_marks)
COPIED = (*READING, text, calibration, curves, figures, following, loop, scoring)


def files(run_folder: Path, plan: Plan | None = None) -> dict[str, bytes]:
    predictor = store.load(run_folder)
    with ThreadPoolExecutor(1) as meanwhile:
        packing = meanwhile.submit(static_training.mnist)
        reader = stroke_reader(run_folder)  # first, as there is no page without it
        models, mnist = static_training.models(run_folder), packing.result()
    training = {"models": [model.settings for model in models], "mnist": mnist.settings}
    return {
        "README.md": readme(
            run_folder,
            plan,
            remarks=[*models[0].settings["notes"], models[0].settings["problem"]],
            short_description="Draw for a neural network, and train it in your browser",
            sdk="static",
            app_file="index.html",
        ),
        "index.html": _page(run_folder, predictor, training, plan).encode(),
        "model.onnx": reader,
        **notebook.files(run_folder, plan),
        **{path: data for part in (*models, mnist) for path, data in part.files.items()},
    }


def _page(run_folder: Path, model: Predictor, training: dict[str, Any], plan: Plan | None) -> str:
    runtime = {
        kind: {"url": RUNTIME_URL + name, "integrity": integrity}
        for kind, (name, integrity) in RUNTIME_FILES.items()
    }
    run = {
        "name": run_folder.name,
        "score": wording.score(store.read(run_folder)),
        "classes": model.classes,
        "ink": model.ink,
        "warning": model.warning,
        "threshold": model.threshold,
        "readsNumbers": model.classes == DIGITS,
    }
    settings = {
        "run": run,
        "runtime": runtime,
        "rules": _rules(),
        "limits": static_training.limits(),
        "worker": web.module("static/worker.js"),
        **training,
    }
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(web.WEB), autoescape=True)
    return pages.get_template("static/index.html").render(
        name=run_folder.name,
        favicon=web.read("pad/favicon.svg"),
        ways=notebook.ways(plan),
        optimizers=SETTINGS["optimizer"].choices,
        module=web.module("static/static.js"),
        settings=settings,
    )


def _rules() -> dict[str, dict[str, int | float | str]]:
    return {
        module.__name__.rpartition(".")[2]: {
            name: value
            for name, value in vars(module).items()
            if name.isupper() and isinstance(value, int | float | str)
        }
        for module in COPIED
    }
