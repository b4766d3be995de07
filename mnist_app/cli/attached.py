"""The server of `mnist_app.launch()`, which ends with the process that started it."""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import psutil

from mnist_app.cli.grammar import SHORT_SPIN
from mnist_app.errors import UserError
from mnist_app.importing import import_for_good


def main(starter: int, files: list[str], data: list[str], **options: Any) -> None:
    threading.Thread(target=_end_with, args=[psutil.Process(starter)], daemon=True).start()
    os.environ.setdefault(*SHORT_SPIN)
    serve = import_for_good("mnist_app.ui.launch").serve
    try:
        serve(list(map(Path, files)), data=list(map(Path, data)), **options)
    except UserError as error:
        print(error)  # the starter raises it


def _end_with(starter: psutil.Process) -> None:
    starter.wait()
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
