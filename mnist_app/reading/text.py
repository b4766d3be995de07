"""Write lines of signs out as text, with spaces at the wide gaps."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from mnist_app.handwriting.marks import UNREAD
from mnist_app.handwriting.piece import Piece
from mnist_app.reading.result import Digit, Reading

SPACE = 0.75  # of the digits' height: the narrowest gap that is a space
SPACE_STEP = 1.65  # the step across it, in usual steps from one digit to the next ...
LONE_STEP = 1.9  # ... or in heights, if it is the only step
ODD_MARKS = r"(?!-\.|[,/]-)[.,:/-]{2}"  # two in a row, but for those of -.5 and 1,-2 and 1/-2


@dataclass(frozen=True, eq=False)
class Sign:
    """A digit, a mark, or ink that is left unread."""

    text: str
    ink: Piece
    unsure: bool
    digit: Digit | None = None


def write_out(lines: list[list[Sign]], aside: list[Piece]) -> Reading:
    """`aside` is unread ink that takes nothing away from the number, such as an underline."""
    digits: list[Digit] = []
    texts: list[str] = []
    for line in lines:
        start, text, spaced = sum(len(text) + 1 for text in texts), "", _after_spaces(line)
        for sign in line:
            if text and sign.text and sign in spaced:
                text += " "
            if sign.digit:
                digits.append(replace(sign.digit, line=len(texts), at=start + len(text)))
            text += sign.text
        texts += [text] if text else []
    signs = [sign for line in lines for sign in line]
    unread = [*aside, *(sign.ink for sign in signs if sign.text == UNREAD)]
    unsure = any(sign.unsure for sign in signs) or bool(re.search(ODD_MARKS, " ".join(texts)))
    return Reading(digits, texts, [ink.box for ink in unread], unsure)


def _after_spaces(line: list[Sign]) -> list[Sign]:
    """Digits that are all far apart are still one number. Unread ink parts two numbers."""
    parted = [b for a, b in pairwise(line) if a.text == UNREAD]
    parted += [b for a, b, c in zip(line, line[1:], line[2:], strict=False) if _is_minus(a, b, c)]
    pairs = [(a.ink, b) for a, b in pairwise(line) if a.digit and b.digit]
    if not pairs:
        return parted
    heights = sorted(sign.ink.height for sign in line if sign.digit)
    steps = sorted(b.ink.x - a.x for a, b in pairs)
    height = heights[-2 if len(pairs) > 1 else -1]
    step = SPACE_STEP * median(steps[:-1]) if len(pairs) > 1 else LONE_STEP * height
    wide = [b for a, b in pairs if b.ink.left - a.right > SPACE * height and b.ink.x - a.x > step]
    return parted + wide


def _is_minus(before: Sign, dash: Sign, after: Sign) -> bool:
    """A dash that keeps close to the next number, and far from the last."""
    gap = dash.ink.left - before.ink.right
    is_far = gap > SPACE * max(before.ink.height, after.ink.height)
    return dash.text == "-" and is_far and after.ink.left - dash.ink.right < gap / 2
