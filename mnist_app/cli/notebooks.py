"""Run a saved notebook's cells in plain Python, for `mnist-app watch`."""

import builtins
import linecache
import os
import re
from pathlib import Path
from types import ModuleType

from mnist_app import paths
from mnist_app.cli.output import warn
from mnist_app.findings import Place
from mnist_app.source.script import WRITES_FILE, as_python, texts_of

# The other cell magics hold another language, as `%%bash` does.
NOT_PYTHON = re.compile(r"\s*%%(?!(?:time|timeit|capture|prun)\b)\w+")
HARMLESS = ("%%", "%time ", "%matplotlib", "%config", "%load_ext", "%autoreload")  # to leave out


def run(notebook: Path, main: ModuleType) -> None:
    """In its own folder, as Jupyter does. It installs nothing, and runs no shell command."""
    cells = texts_of(notebook, notebook.name)
    os.environ["MNIST_APP_HOME"] = str(paths.home())  # it may be relative
    os.chdir(notebook.parent)
    os.environ.setdefault("MPLBACKEND", "agg")  # or `plt.show()` would wait for its window
    vars(builtins).setdefault("display", lambda *values, **options: print(*values))
    for number, text in cells:
        if written := WRITES_FILE.match(text):
            with Path(written[1]).open(
                "a" if " -a " in written[0] else "w", encoding="utf-8"
            ) as file:
                file.write(text.lstrip().partition("\n")[2])
        elif magic := NOT_PYTHON.match(text):
            warn(f"{notebook.name}, cell {number}: left out, as it begins with {magic[0].strip()}.")
        else:
            code, name = _python(text, notebook.name, number), f"{notebook}#{number}"
            linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
            exec(compile(code, name, "exec"), vars(main))


def _python(text: str, file: str, cell: int | None) -> str:
    """Each line keeps its number. Those that only Jupyter understands are named."""
    try:
        code = as_python(text)[0]
    except SyntaxError as error:
        warn(f"{Place(file, error.lineno or 1, cell)}: left out the cell, for {error.msg}.")
        return ""
    for number, (old, new) in enumerate(zip(text.split("\n"), code.split("\n"), strict=True), 1):
        if new.strip() == "pass" != old.strip() and not old.strip().startswith(HARMLESS):
            warn(f"{Place(file, number, cell)}: left out `{old.strip()}`.")
    return code
