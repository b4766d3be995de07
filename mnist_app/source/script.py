"""Read a Python file or a notebook as pieces of Python. Nothing is executed."""

import ast
import functools
import json
import re
import shlex
import textwrap
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.findings import Place
from mnist_app.runs.importer import parse

SUFFIXES = (".py", ".ipynb")
MAX_BYTES = 50_000_000  # notebooks carry their pictures with them
TIMED = re.compile(r"^([ \t]*)%time +", re.MULTILINE)
MAGIC = (
    re.compile(  # `%matplotlib`, `files = !ls`, `pip install`, `?nn.Linear`, and their next lines
        r"^([ \t]*)(?:(?:\w+ *= *)?[%!]+[A-Za-z./{$]|! |(?:pip3?|conda) install |\?|[\w.]+\?)"
        r"(?:.*\\\n)*.*$",
        re.MULTILINE,
    )
)
WRITES_FILE = re.compile(r"\s*%%(?:write)?file +(?:-a +)?['\"]?(?:\./)?([^\s'\"]+)")
HOLDS_A_MODEL = re.compile(r"^\s*class |^[^#\n]*\bnn\.(Sequential|Linear|Conv\dd)\(", re.MULTILINE)


class SourceError(UserError):
    """A problem with one line of a learner's file."""

    def __init__(self, place: Place, problem: str):
        super().__init__(f"{place}: {problem}")
        self.place, self.problem = place, problem


def watch_advice(script: Path | str) -> str:
    """The way in for code that cannot be taken apart. `script` is "" for a live model."""
    if Path(script).suffix.lower() != ".py":
        return "To use your own training loop, put it inside `with mnist_app.watch(model):`."
    command = f"mnist-app watch {shlex.quote(Path(script).as_posix())}"
    return f"If the file has its own training loop, run it with `{command}`."


@dataclass(frozen=True)
class Cell:
    """A notebook's cell, or a whole Python file."""

    file: str
    number: int | None
    text: str
    tree: ast.Module  # shared through a cache, so never change it
    writes: str | None = None  # the file that `%%writefile` puts it in


def read_cells(path: Path, name: str, unsaved: Sequence[str] = ()) -> list[Cell]:
    """`name` is what messages call the file. A running notebook has only `unsaved` cells."""
    cells = []
    for number, text in enumerate(unsaved, 1) if unsaved else texts_of(path, name):
        writes = match[1] if (match := WRITES_FILE.match(text)) else None
        try:
            cells.append(Cell(name, number, *as_python(text), writes))
        except SyntaxError as error:
            # Jupyter would not have run such a cell either, so it only matters if it is the model.
            if number is None or HOLDS_A_MODEL.search(text):
                place = Place(name, error.lineno or 1, number)
                raise SourceError(place, f"Python cannot read this line: {error.msg}.") from None
    return cells


def texts_of(path: Path, name: str) -> list[tuple[int | None, str]]:
    is_notebook = path.suffix.lower() == ".ipynb"
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{name} is larger than {MAX_BYTES // 10**6} MB.")
        if not is_notebook:
            with tokenize.open(path) as file:
                return [(None, file.read())]
        cells = enumerate(json.loads(path.read_bytes())["cells"], 1)
        code = [(n, "".join(cell["source"])) for n, cell in cells if cell["cell_type"] == "code"]
        return [(number, text.replace("\r\n", "\n")) for number, text in code]
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from None
    except (ValueError, SyntaxError, KeyError, TypeError):
        kind = "a Jupyter notebook" if is_notebook else "Python source in UTF-8"
        raise UserError(f"{name} is not {kind}.") from None


@functools.lru_cache(maxsize=1024)
def as_python(text: str) -> tuple[str, ast.Module]:
    """The text without what only Jupyter understands, on the same lines, and its tree."""
    try:
        return text, parse(text)
    except SyntaxError:
        text = TIMED.sub(r"\1", textwrap.dedent(text))
        text = MAGIC.sub(lambda magic: magic[1] + "pass" + "\n" * magic[0].count("\n"), text)
        return text, parse(text)
