"""`mnist_app.share(run_or_model, "user/name")`, from a notebook or a script."""

import sys
from typing import Literal

from torch import nn

from mnist_app.adopting import live
from mnist_app.errors import UserError
from mnist_app.hosting.uploads import Upload
from mnist_app.runs.shelf import Shelf
from mnist_app.sharing import exports, hub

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
    """Put a run or a trained model on Hugging Face, and return its address.

    It first lists what will be uploaded, and asks unless `yes`. The options are those of
    `mnist-app share`.
    """
    if kind not in KINDS:
        raise UserError('kind must be "static", "gradio" or "model".')
    if run_or_model is None:
        raise UserError("There is no run to share. `watch` said why, under its plot.")
    plan = hub.plan(name, KINDS[kind], private, overwrite)
    with live.same_random_state():
        run = run_or_model
        if not isinstance(run, str):
            run = live.as_run(run, sys.argv[0])
        upload = Upload(Shelf().find(run), plan, with_drawings, exports.export)
    print(upload.description)
    if not yes and not _confirmed(run):
        raise UserError("Nothing was uploaded. Answer y, or pass yes=True.")
    print(address := upload.send())
    return address


def _confirmed(run: str) -> bool:
    try:
        return input(f"Upload {run}? [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, NotImplementedError):  # nobody is there, as when nbconvert runs a notebook
        return False
