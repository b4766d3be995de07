"""Check the constructor arguments that a person typed."""

import math
import re
from collections.abc import Mapping

from mnist_app.errors import UserError
from mnist_app.runs.importer import literal

LONGEST = 200
WORD = re.compile(r"[\w -]*")  # text that is neither code nor a path, whatever a class does with it


def fill_in(defaults: Mapping[str, str], typed: Mapping[str, object]) -> dict[str, str]:
    """Each argument as a Python literal: what was typed, or else its default."""
    for name in typed.keys() - defaults.keys():
        known = ", ".join(defaults) or "none"
        raise UserError(f"The model has no argument named {name!r}. Its arguments: {known}.")
    return {name: _literal(name, typed.get(name, text), text) for name, text in defaults.items()}


def _literal(name: str, typed: object, default: str) -> str:
    text = typed.strip() if isinstance(typed, str) else ""
    if not text:
        raise UserError(f"The argument {name} needs a value.")
    if text == default:
        return default
    if len(text) > LONGEST:
        raise UserError(f"The argument {name} is longer than {LONGEST} characters.")
    try:
        value = literal({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError, TypeError):
        value = text  # a bare word, such as relu

    usual = literal(default or "None")
    allowed = {int: (int,), float: (int, float), bool: (bool,), str: (str,)}.get(type(usual))
    if allowed and value is not None and type(value) not in allowed:
        kind = {int: "a whole number", float: "a number", bool: "True or False", str: "a word"}
        raise UserError(f"The argument {name} must be {kind[type(usual)]}, such as {default}.")
    if not _is_plain(value):
        raise UserError(f"The argument {name} must be a finite number, a word, or a list of them.")
    return repr(value)


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, str):
        return bool(WORD.fullmatch(value))
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, int | None)
