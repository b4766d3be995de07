"""`mnist_app.share(run_or_model, "user/name")`, from a notebook or a script."""

import sys
from typing import Literal

import torch
from torch import nn

from mnist_app.adopting import live
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.hosting.uploads import Upload
from mnist_app.runs.shelf import Shelf
from mnist_app.sharing import exports, hub
from mnist_app.training import session
from mnist_app.watching import source

KINDS = {None: None, "static": "static", "gradio": "space", "model": "model"}


def share(
    run_or_model: str | nn.Module,
    name: str,
    kind: Literal["static", "gradio", "model"] | None = None,
    private: bool | None = None,
    with_drawings: bool = False,
    overwrite: bool = False,
    yes: bool = False,
) -> str:
    """Put a run, or a model of the ten digits, on Hugging Face, and return its address.

    It first lists what will be uploaded, and asks unless `yes`. The options are those of
    `mnist-app share`.
    """
    if kind not in KINDS:
        raise UserError('kind must be "static", "gradio" or "model".')
    plan = hub.plan(name, KINDS[kind], private, overwrite)
    with live.same_random_state():
        run = run_or_model if isinstance(run_or_model, str) else _as_run(run_or_model)
        upload = Upload(Shelf().find(run), plan, with_drawings, exports.export)
    print(upload.description)
    if not yes and input("Upload? [y/N] ").strip().lower() not in ("y", "yes"):
        raise UserError("Nothing was uploaded. Answer y, or pass yes=True.")
    print(address := upload.send())
    return address


def _as_run(model: nn.Module) -> str:
    wiring, script = live.predictor(model).classifier.wiring, sys.argv[0]
    inputs = wiring.inputs(torch.rand(2, 1, 28, 28))
    blueprint, module = source.rebuilt(model, inputs, script, {})
    shelf = Shelf()
    name = shelf.free_name(blueprint.class_name)
    return session.adopt(blueprint, module, wiring, Dataset(), shelf, name, imported="a live model")
