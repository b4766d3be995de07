"""Read pieces of ink as lines of digits and marks. `web/static/` holds a copy in JavaScript."""

from mnist_app.errors import UserError
from mnist_app.handwriting import grouping, layout, marks, tall_marks
from mnist_app.handwriting.grouping import Group
from mnist_app.handwriting.marks import UNREAD, Mark
from mnist_app.handwriting.pictures import judge
from mnist_app.handwriting.piece import Piece, merge
from mnist_app.ink.strokes import count_strokes
from mnist_app.reading import doubt
from mnist_app.reading.choice import Ask, choose
from mnist_app.reading.result import Digit, Reading
from mnist_app.reading.text import Sign, write_out

MAX_DIGITS = 100
TOO_MANY = f"There are more than {MAX_DIGITS} digits. Try fewer at a time."
MAX_TRIED = 250  # groups that the model looks at, which bounds the work for any ink
# The pad has room for one line, so what is stacked there is more often one digit.
PAD_REACH, PICTURE_REACH = 0.7, 0.4
SMALL_PRINT = 0.6  # of the height of a picture's largest number


def read_number(pieces: list[Piece], ask: Ask, threshold: float, drawn: bool) -> Reading:
    if all(layout.is_dash(piece) for piece in pieces):
        return write_out([[Sign(UNREAD, merge(pieces), unsure=True)]], [])
    propose, reach = (grouping.propose, PAD_REACH) if drawn else (judge.propose, PICTURE_REACH)
    aside = layout.rules(pieces)
    writing = [piece for piece in pieces if piece not in aside]
    parts = [_without_marks(line) for line in layout.lines(writing, reach)]
    proposals = _affordable([propose(rest) for _, rest in parts])
    lines = [
        _read_line(found, groups, ask, threshold, drawn)
        for (found, _), groups in zip(parts, proposals, strict=True)
    ]
    captions = [] if drawn else _captions(lines)
    aside += [merge(sign.ink for sign in line) for line in captions]
    reading = write_out([line for line in lines if line not in captions], aside)
    if len(reading.digits) > MAX_DIGITS:
        raise UserError(TOO_MANY)
    return reading


def _without_marks(line: list[Piece]) -> tuple[list[Mark], list[Piece]]:
    percent = tall_marks.percent_sign(line)
    found, rest = marks.find([piece for piece in line if piece not in percent])
    if percent:
        found.append(Mark(UNREAD, merge(percent), unsure=True))
    return found, rest


def _affordable(proposals: list[list[Group]]) -> list[list[Group]]:
    """Keep the layout's favourites, and as many of their likeliest rivals as there is time for."""
    if sum(map(len, proposals)) <= MAX_TRIED:
        return proposals
    kept = {group for line in proposals for group in grouping.cheapest(line, {})}
    if len(kept) > MAX_TRIED:
        raise UserError(TOO_MANY)
    rivals = [group for line in proposals for group in line if group not in kept]
    kept.update(sorted(rivals, key=lambda group: group.cost)[: MAX_TRIED - len(kept)])
    return [[group for group in line if group in kept] for line in proposals]


def _read_line(
    found: list[Mark], groups: list[Group], ask: Ask, threshold: float, drawn: bool
) -> list[Sign]:
    inks = [group.ink for group in groups] + [mark.ink for mark in found]
    width = max(ink.right for ink in inks) - min(ink.left for ink in inks)
    chosen = choose(groups, ask, len(inks) > 1 and width > max(ink.height for ink in inks))
    line = [seen.group.ink for seen in chosen]
    has_digit = any(seen.confidence >= threshold and not seen.is_cross for seen in chosen)

    signs = [Sign(mark.text, mark.ink, mark.unsure) for mark in found]
    for seen, ink in zip(chosen, line, strict=True):
        slashness = tall_marks.slashness(ink, line)
        unsure = abs(slashness) < tall_marks.SLASH_DOUBT
        if slashness > 0:
            signs.append(Sign("/", ink, unsure))
        elif has_digit and (seen.is_cross or seen.confidence < doubt.NO_DIGIT):
            signs.append(Sign(UNREAD, ink, unsure=True))
        else:
            strokes = count_strokes(ink.segments) if drawn else 1
            factor = doubt.factor(strokes, in_number=len(chosen) + len(found) > 1)
            unsure |= doubt.is_unsure(seen.confidence, threshold, factor)
            unsure |= seen.is_close_call or ink.size < doubt.TAP_SIZE
            unsure |= len(chosen) > 1 and seen.group.cost > doubt.JUMBLED
            label = str(seen.probabilities.index(seen.confidence))
            unsure |= tall_marks.is_out_of_line(ink, line, is_one=label == "1")
            digit = Digit(seen.image, seen.probabilities, label, unsure, ink.box, ink.segments)
            signs.append(Sign(label, ink, unsure, digit))
    return sorted(signs, key=lambda sign: sign.ink.x)


def _captions(lines: list[list[Sign]]) -> list[list[Sign]]:
    """Beside a number, a line is words if half of it is doubtful, or any of it in small print."""

    def height(line: list[Sign]) -> float:
        return max(sign.ink.height for sign in line)

    def doubtful(line: list[Sign]) -> float:
        return sum(sign.unsure for sign in line) / len(line)

    largest = max((height(line) for line in lines if doubtful(line) < 0.5), default=0)

    def is_words(line: list[Sign]) -> bool:
        is_small_print = height(line) <= SMALL_PRINT * largest
        return doubtful(line) > (0 if is_small_print else 0.5)

    return [line for line in lines if height(line) < largest and is_words(line)]
