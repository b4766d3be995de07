"""The files of a model repository on the Hub: weights, source, ONNX, a notebook and a card."""

import json
from pathlib import Path
from typing import Any

from mnist_app.errors import UserError
from mnist_app.runs import store, wording
from mnist_app.runs.record import Run
from mnist_app.sharing import notebook, onnx_model, pytorch, source
from mnist_app.sharing.plan import Plan
from mnist_app.sharing.texts import render

ON_THE_HUB = {"mnist": "ylecun/mnist", "fashion": "zalando-datasets/fashion_mnist"}


def files(run_folder: Path, plan: Plan | None = None) -> dict[str, bytes]:
    project = pytorch.files(run_folder)
    kept = {path: data for path, data in project.items() if not path.startswith("data/MNIST/")}
    del kept["train.py"]
    try:
        kept["model.onnx"] = onnx_model.files(run_folder)["model.onnx"]
        about_onnx = "`model.onnx` needs no code: `images` go in, and `probabilities` come out."
    except UserError:
        about_onnx = "There is no ONNX file, because ONNX cannot express this module."
    front = _front_matter(run_folder.name, store.read(run_folder))
    packages = source.packages(store.blueprint_of(run_folder).files)
    card = render(
        "model/README.md",
        run_folder,
        front_matter={key: json.dumps(value) for key, value in front.items()},  # JSON is YAML too
        packages=sorted({"safetensors", *packages}),
        about_onnx=about_onnx,
        ways=notebook.ways(plan),
        plan=plan,
    )
    return kept | notebook.files(run_folder, plan) | {"README.md": card}


def _front_matter(name: str, run: Run) -> dict[str, Any]:
    front: dict[str, Any] = {
        "library_name": "pytorch",
        "pipeline_tag": "image-classification",
        "license": "mit",
        "datasets": [ON_THE_HUB[source] for source in run.data if source in ON_THE_HUB],
    }
    if run.test_accuracy is not None:
        tested_on = ON_THE_HUB.get(" ".join(run.data), "custom")
        result = {
            "task": {"type": "image-classification"},
            "dataset": {"name": wording.data(run), "type": tested_on, "split": "test"},
            "metrics": [{"type": "accuracy", "value": run.test_accuracy}],
        }
        front["model-index"] = [{"name": name, "results": [result]}]
    return front
