"""Read files of drawings: JSON Lines, one JSON drawing, or a JSON list of drawings."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from mnist_app.errors import UserError
from mnist_app.ink.strokes import Strokes, to_pieces

SUFFIXES = (".jsonl", ".json", ".ndjson")
MAX_LINE_LENGTH = 2_000_000  # characters; far more than the largest drawing needs
MAX_LIST_LENGTH = 20_000_000  # characters; a list is parsed whole, and lines one by one
BAD_BYTE = re.compile("[\udc80-\udcff]")  # what `surrogateescape` leaves in its place
LAID_OUT = re.compile(r"\s*(\[\s*[{\]]|\{ *\n)")  # how a list or an indented drawing begins


@dataclass(frozen=True)
class Drawing:
    """Either its strokes are sound, or `error` says what is wrong."""

    line: int  # from 1; in a JSON list, its place in the list
    label: object = ""  # unchecked; "" if it has none, and None for "no digit"
    strokes: Strokes = field(default_factory=list)
    error: str | None = None


def drawings_in(source: Path | bytes) -> Iterator[Drawing]:
    """A bad line costs only itself. A file that is unusable as a whole raises UserError."""
    binary = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
    with io.TextIOWrapper(binary, "utf-8-sig", errors="surrogateescape") as file:
        start = file.read(MAX_LIST_LENGTH)
        if not start.strip():
            raise UserError("The file holds no drawings.")
        if "\0" in start[:4]:
            raise UserError("The file is not UTF-8 text. Save it as UTF-8.")
        try:
            whole = json.loads(start)
        except (ValueError, RecursionError) as error:
            if LAID_OUT.match(start):
                raise UserError(_why_not_json(start, error)) from None
            file.seek(0)
            yield from _line_by_line(file)
            return
    if whole == []:
        raise UserError("The file holds no drawings.")
    is_list = isinstance(whole, list) and any(isinstance(item, dict) for item in whole)
    for number, item in enumerate(whole if is_list else [whole], 1):
        yield _checked(number, item)


def _why_not_json(text: str, error: Exception) -> str:
    if len(text) == MAX_LIST_LENGTH:
        return f"A JSON list may be {MAX_LIST_LENGTH // 10**6} MB long. Put one drawing a line."
    return f"The file is not valid JSON ({error})."


def _line_by_line(file: TextIO) -> Iterator[Drawing]:
    for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
        if len(text) == MAX_LINE_LENGTH and not text.endswith("\n"):
            while text and not text.endswith("\n"):
                text = file.readline(MAX_LINE_LENGTH)
            yield Drawing(number, error=f"The line is longer than {MAX_LINE_LENGTH:,} characters.")
        elif BAD_BYTE.search(text):
            yield Drawing(number, error="The line is not UTF-8 text. Save the file as UTF-8.")
        elif text.strip():
            try:
                yield _checked(number, json.loads(text.lstrip("\ufeff")))  # files joined by `cat`
            except (ValueError, RecursionError):
                yield Drawing(number, error="This is not one JSON object. Put one on each line.")


def _checked(number: int, item: object) -> Drawing:
    if not isinstance(item, dict) or "strokes" not in item:
        return Drawing(number, error='A drawing must be an object with "strokes".')
    label = item.get("label", "")
    if isinstance(label, str) and BAD_BYTE.search(label):
        return Drawing(number, error="The label is not UTF-8 text. Save the file as UTF-8.")
    try:
        to_pieces(item["strokes"])
    except UserError as error:
        return Drawing(number, error=str(error))
    return Drawing(number, label, item["strokes"])
