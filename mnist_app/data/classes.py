"""The names of the things that a model tells apart."""

import re
import unicodedata
from collections.abc import Iterable

from mnist_app.errors import UserError

DIGITS = tuple("0123456789")
MAX_CLASSES = 100
MAX_NAME_LENGTH = 40


def class_name(label: object) -> str:
    """Check a label from outside. 7 and "7" are one class, and so are both spellings of "é"."""
    if type(label) is float and label.is_integer():
        label = int(label)
    name = " ".join(str(label).split()) if type(label) in (str, int, float) else ""
    if not name or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise UserError('The label must be a name, such as "star" or "7".')
    if len(name) > MAX_NAME_LENGTH:
        raise UserError(f"The label is longer than {MAX_NAME_LENGTH} characters.")
    return unicodedata.normalize("NFC", name)


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once, sorted as people sort: 2 before 10."""

    def key(name: str) -> tuple[str, str]:
        return re.sub(
            r"\d+", lambda number: number[0].zfill(MAX_NAME_LENGTH), name.casefold()
        ), name

    return tuple(sorted(set(names), key=key))
