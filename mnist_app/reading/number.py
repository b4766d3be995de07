"""Read pieces of ink as lines of digits and marks. `web/static/` holds a copy in JavaScript."""

from itertools import islice

from mnist_app.errors import UserError
from mnist_app.ink import grouping, layout, marks
from mnist_app.ink.grouping import Group
from mnist_app.ink.marks import UNREAD, Mark
from mnist_app.ink.piece import Piece
from mnist_app.ink.strokes import count_strokes
from mnist_app.reading import doubt
from mnist_app.reading.choice import Ask, choose
from mnist_app.reading.result import Digit, Reading
from mnist_app.reading.text import Sign, write_out

MOST_DIGITS = 100
MOST_TRIED = 300  # groups that the model looks at, which bounds the work for any ink
# The pad has room for one line, so what is stacked there is more often one digit.
PAD_REACH, PICTURE_REACH = 0.7, 0.4


def read_number(pieces: list[Piece], ask: Ask, threshold: float, drawn: bool) -> Reading:
    aside = layout.underlines(pieces)
    writing = [piece for piece in pieces if piece not in aside]
    lines = [
        marks.find(line) for line in layout.lines(writing, PAD_REACH if drawn else PICTURE_REACH)
    ]
    proposals = _affordable([grouping.propose(rest) for _, rest in lines])

    signs = [
        _read_line(found, groups, ask, threshold, drawn)
        for (found, _), groups in zip(lines, proposals, strict=True)
    ]
    reading = write_out(signs, aside)
    if len(reading.digits) > MOST_DIGITS:
        raise _too_many()
    return reading


def _too_many() -> UserError:
    return UserError(f"There are more than {MOST_DIGITS} digits. Try fewer at a time.")


def _affordable(proposals: list[list[Group]]) -> list[list[Group]]:
    """Keep every single piece, and as many of the likeliest larger groups as there is time for."""
    groups = [group for line in proposals for group in line]
    singles = [group for group in groups if group.end - group.start == 1]
    if len(singles) > MOST_TRIED:
        raise _too_many()
    larger = sorted((g for g in groups if g.end - g.start > 1), key=lambda group: group.cost)
    kept = {*singles, *islice(larger, MOST_TRIED - len(singles))}
    return [[group for group in line if group in kept] for line in proposals]


def _read_line(
    found: list[Mark], groups: list[Group], ask: Ask, threshold: float, drawn: bool
) -> list[Sign]:
    inks = [each.ink for each in (*groups, *found)]
    width = max(ink.right for ink in inks) - min(ink.left for ink in inks)
    chosen = choose(groups, ask, len(inks) > 1 and width > max(ink.height for ink in inks))
    has_digit = any(seen.confidence >= threshold and not seen.is_cross for seen in chosen)

    signs = [Sign(mark.text, mark.ink, mark.unsure or mark.text == UNREAD) for mark in found]
    for seen in chosen:
        ink = seen.group.ink
        slashness = marks.slashness(ink, [other.group.ink for other in chosen])
        unsure = abs(slashness) < marks.SLASH_DOUBT
        if slashness > 0:
            signs.append(Sign("/", ink, unsure))
        elif has_digit and (seen.is_cross or seen.confidence < doubt.NO_DIGIT):
            signs.append(Sign(UNREAD, ink, unsure=True))
        else:
            strokes = count_strokes(ink.segments) if drawn else 1
            factor = doubt.factor(strokes, in_number=len(chosen) + len(found) > 1)
            unsure |= doubt.is_unsure(seen.confidence, threshold, factor)
            unsure |= ink.size < doubt.TAP_SIZE
            unsure |= drawn and len(chosen) > 1 and seen.group.cost > doubt.JUMBLED
            label = str(seen.probabilities.index(seen.confidence))
            digit = Digit(seen.image, seen.probabilities, label, unsure, ink.box, ink.segments)
            signs.append(Sign(label, ink, unsure, digit))
    return sorted(signs, key=lambda sign: sign.ink.x)
