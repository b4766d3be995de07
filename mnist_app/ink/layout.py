"""Sort pieces of ink into lines of writing."""

from mnist_app.ink.piece import Piece, merge

TALL = 0.45  # of the usual height: a piece that is most of a digit
TALL_IF_FLAT = 0.8
SPECK = 0.12  # of the largest piece's size
LEVEL = 0.15  # of a piece's height: it must overlap a line by more than this to continue it
UNDERLINE = 4  # times as wide as high, at least


def underlines(pieces: list[Piece]) -> list[Piece]:
    """Long flat strokes under two digits or more. Under one, it may be the foot of a 1."""
    tall = _tall(pieces)

    def is_underline(line: Piece) -> bool:
        above = [p for p in tall if line.left < p.x < line.right and p is not line]
        above = [p for p in above if abs(line.y - p.bottom - p.height / 4) < p.height / 2]
        if len(above) < 2:
            return False
        first, last = min(above, key=lambda p: p.x), max(above, key=lambda p: p.x)
        return last.x - first.x > max(p.height for p in above) / 2

    return [p for p in pieces if p.width > UNDERLINE * p.height and is_underline(p)]


def lines(pieces: list[Piece], reach: float) -> list[list[Piece]]:
    """The pieces line by line from the top.

    A lone piece joins a line that is within `reach` times its size.
    """
    # Going from left to right, each tall piece continues the line whose last piece is level
    # with it. Comparing neighbours lets a line slope.
    tall = sorted(_tall(pieces), key=lambda piece: piece.left)
    found: list[list[Piece]] = []
    for piece in tall:
        line = max(found, key=lambda line: _level(line, piece), default=None)
        if line is not None and _level(line, piece) > 0:
            line.append(piece)
        else:
            found.append([piece])

    # One shape that nearly touches another line is part of a digit there: half an 8, say.
    for line in list(found):
        shape = merge(line)
        if len(line) == 1 or (not shape.is_flat and _hangs_together(line)):
            near = reach / len(line) ** 2
            others = (other for other in found if other is not line and _beside(shape, other, near))
            if other := next(others, None):
                other.extend(line)
                found.remove(line)

    line_of = {piece: line for line in found for piece in line}
    for piece in (p for p in pieces if p not in line_of):  # marks, bars, hats and feet
        line_of[min(tall, key=lambda other: box_gap(piece, other))].append(piece)
    return sorted(found, key=lambda line: sum(piece.y for piece in line) / len(line))


def box_gap(a: Piece, b: Piece) -> float:
    """The distance between two boxes. It counts double across lines of writing."""
    across = max(a.left - b.right, b.left - a.right, 0)
    down = max(a.top - b.bottom, b.top - a.bottom, 0)
    return across + 2 * down


def _tall(pieces: list[Piece]) -> list[Piece]:
    largest = max(piece.size for piece in pieces)
    heights = sorted(piece.height for piece in pieces if piece.size >= SPECK * largest)
    usual = heights[int(0.8 * len(heights))]
    return [p for p in pieces if p.height >= (TALL_IF_FLAT if p.is_flat else TALL) * usual]


def _level(line: list[Piece], piece: Piece) -> float:
    """How far the piece's height overlaps that of the line's end, beyond a slight touch."""
    top, bottom = min(p.top for p in line[-2:]), max(p.bottom for p in line[-2:])
    return min(bottom, piece.bottom) - max(top, piece.top) - LEVEL * piece.height


def _hangs_together(line: list[Piece]) -> bool:
    return all(line[0].distance(piece) < SPECK * piece.size for piece in line[1:])


def _beside(shape: Piece, line: list[Piece], reach: float) -> bool:
    return any(box_gap(shape, piece) < reach * max(shape.size, piece.size) for piece in line)
