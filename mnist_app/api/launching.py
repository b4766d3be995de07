"""`mnist_app.launch()`: the whole app, from a script or a notebook.

The server gets a process of its own. So it leaves the caller's threads and signals alone, and its
jobs do not import the caller's script, which would run that script again.
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import webbrowser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mnist_app.api.notebook import in_a_notebook
from mnist_app.errors import UserError
from mnist_app.hosting import jupyterhub

# Set where a notebook runs on a service's computer, whose ports the browser cannot reach.
HOSTED_VARIABLES = ("COLAB_RELEASE_TAG", "KAGGLE_KERNEL_RUN_TYPE", "JUPYTERHUB_USER")
HOSTED = "This notebook runs on another computer, so the whole app cannot be shown."
INSTEAD = """\
These work here:
  mnist_app.check(model)             what is wrong with your module
  with mnist_app.watch(model): ...   your training loop, with live curves
  mnist_app.report(model)            its figures
  mnist_app.draw(model)              a pad to draw on"""
FRAME_HEIGHT = 760


@dataclass(frozen=True)
class Server:
    options: dict[str, Any]
    process: subprocess.Popen
    address: str


_shown: list[Server] = []  # a notebook has one at most


def launch(
    *files: str | Path,
    data: str | Path | Sequence[str | Path] = (),
    publish: str | Sequence[str] = (),
    port: int | None = None,
    share: bool = False,
) -> None:
    """Start the app: under the cell in a notebook, or else in the browser until Ctrl-C.

    The arguments are those of `mnist-app serve`. Only `share=True` makes a public link.
    """
    if not isinstance(share, bool):
        raise UserError(f"share must be True or False, not {share!r}.")
    is_hosted = "google.colab" in sys.modules or any(map(os.getenv, HOSTED_VARIABLES))
    if is_hosted and not (share or jupyterhub.has_proxy()):
        print(jupyterhub.NO_PROXY if jupyterhub.users_prefix() else HOSTED, INSTEAD)
        return
    options = {
        "files": _listed(files),
        "data": _listed(data),
        "publish": _listed(publish),
        "port": None if port is None else int(port),
        "share": share,
    }
    if in_a_notebook():
        _show(options | {"passing_key": True})  # the address is saved with the notebook
    else:
        _wait_for(_start(options))


def _show(options: dict[str, Any]) -> None:
    from IPython.display import IFrame, display

    if _shown and (_shown[0].options != options or _shown[0].process.poll() is not None):
        _stop(_shown.pop().process)
    if not _shown:
        _shown.append(_start(options))
    print(f"mnist-app is running at {_shown[0].address} until the kernel stops")
    display(IFrame(_shown[0].address, "100%", FRAME_HEIGHT, extras=['allow="camera"']))


def _wait_for(server: Server) -> None:
    try:
        with contextlib.suppress(KeyboardInterrupt):
            print(f"mnist-app is running at {server.address} (Ctrl-C stops it)", flush=True)
            if sys.stdout.isatty() and not jupyterhub.users_prefix():
                webbrowser.open(server.address)
            server.process.wait()
    finally:
        _stop(server.process)


def _start(options: dict[str, Any]) -> Server:
    request = json.dumps({"starter": os.getpid(), **options})
    process = subprocess.Popen(
        # With -P, a learner's `random.py` in this folder cannot hide the standard library's.
        [sys.executable, "-P", "-m", "mnist_app.cli.attached", request],
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,  # or interrupting any cell would stop it
    )
    try:
        said = ""
        for line in process.stdout or ():
            if running := re.match(r"mnist-app is running .*?at (\S+)", line):
                if options["share"] and not running[1].startswith("https:"):
                    break  # Gradio has said why there is no link
                return Server(options, process, running[1])
            said += line
        raise UserError(f"The app did not start. {said.strip()}")
    except BaseException:
        _stop(process)
        raise


def _stop(process: subprocess.Popen) -> None:
    """This waits until a model that is being trained has been saved."""
    process.terminate()
    process.communicate()


def _listed(values: str | Path | Sequence[str | Path]) -> list[str]:
    return [str(value) for value in ([values] if isinstance(values, str | Path) else values)]
