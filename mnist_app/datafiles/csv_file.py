"""A table with a label and 784 pixels in each row, as Kaggle serves MNIST."""

import csv
import functools
import itertools
import math
import operator
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np
import torch

from mnist_app.data import mnist
from mnist_app.data.classes import DIGITS, class_name, in_order
from mnist_app.data.examples import MAX_EXAMPLES, Examples
from mnist_app.errors import UserError

SIDE = 28
PIXELS = SIDE * SIDE
SEPARATORS = ";\t|, "  # the comma comes late, since it may be a decimal point
MAX_TITLE_LINES = 20
LABEL_NAMES = ("label", "labels", "class", "target", "digit", "y")
EXPECTED = f"Each row needs a label and {PIXELS} pixels."
OVERSHOOT = 0.25  # resizing an image of 0..1 can take a pixel this far past either end
NO_LABEL = re.compile(
    r"NA|(?i:nan|null|n/a)|#[A-Z/0]+[!?]?"
)  # as R, pandas, SQL and Excel write it
MIN_COMPARED, MAX_COMPARED = 20, 1000  # images, to tell which way up they are
TRANSPOSED = (
    "The digits seem to lie on their side, as in EMNIST, so the model will misread drawings. "
    "Save the pixels row by row: `images.transpose(0, 2, 1)` in NumPy."
)


@dataclass
class Table:
    labels: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    pixels: bytearray = field(default_factory=bytearray)  # float16, which is exact for every byte
    sums: np.ndarray = field(default_factory=lambda: np.zeros(PIXELS))  # of each column
    notes: list[str] = field(default_factory=list)

    def add(self, line: int, label: str, cells: tuple[str, ...]) -> None:
        values = np.fromiter(map(_number, cells), np.float64, PIXELS)
        if self._is_summary(values):
            self.notes.append(f"Line {line} holds totals or averages, so it was left out.")
            return
        fine = (values >= -OVERSHOOT) & (values <= 255)
        if not fine.all():
            raise UserError(
                f"The pixel {cells[fine.argmin()][:20]!r} is not a number from 0 to 255."
            )
        self.labels.append(_label(label))
        self.lines.append(line)
        self.pixels += values.astype(np.float16).tobytes()
        self.sums += values

    def _is_summary(self, values: np.ndarray) -> bool:
        """Whether it is the sum or the mean of the rows above. Its label is no sure sign, since a
        class may be named `sum`."""
        if len(self.labels) < 2:
            return False
        peak = self.sums.argmax()  # one look spares nearly every row the whole comparison
        for summary in (self.sums, self.sums / len(self.labels)):
            rounding = min(0.5, summary[peak] / 100)
            if abs(values[peak] - summary[peak]) < rounding:
                is_repeat = self.pixels.endswith(values.clip(0, 255).astype(np.float16).tobytes())
                if not is_repeat and np.allclose(values, summary, atol=rounding):
                    return True
        return False


def read(path: Path) -> Examples:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            table = _read_table(file)
        images = _as_white_on_black(_from_0_to_255(table))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except (UnicodeDecodeError, csv.Error):
        raise UserError(f"{path} is not a CSV file in UTF-8. Save it as CSV UTF-8.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    notes = (*table.notes, *_doubts(table, images))
    return Examples(images, table.labels, [None] * len(table.labels), notes)


def _doubts(table: Table, images: torch.Tensor) -> Iterator[str]:
    """What may be a slip, but may also be meant."""
    if _lie_on_their_side(images, table.labels):
        yield TRANSPOSED
    if 0 < (brightest := int(images.max())) < 255 / 2:
        yield f"The images are faint: their brightest pixel is {brightest} of 255."
    words = [row for row, label in enumerate(table.labels) if not label.isdecimal()]
    if len(words) == 1 < len(table.labels):
        line, label = table.lines[words[0]], table.labels[words[0]]
        yield f"Line {line} makes a class of {label!r}, though every other label is a number."


def _read_table(file: TextIO) -> Table:
    table = Table()
    rows = _rows(file)
    line, cells = next(rows)
    first = line, _without_pandas_suffixes(cells)
    header = first[1] if _is_header(first[1]) else None
    label_column, pixel_columns = _columns(header) if header else (0, range(1, PIXELS + 1))
    pixels_of = operator.itemgetter(*pixel_columns)
    width = max(label_column, *pixel_columns) + 1

    for line, cells in itertools.chain([first], rows):
        if cells == header:  # also further down, where two files were joined
            continue
        try:
            if not width <= len(cells) <= len(header or range(width)):
                raise UserError(f"It has {len(cells)} values. {EXPECTED}")
            table.add(line, cells[label_column], pixels_of(cells))
        except UserError as error:
            raise UserError(f"line {line} is unreadable. {error}") from None

    if not table.labels:
        raise UserError("it has a header and no rows.")
    if not header and set(table.labels) == {"0"} and table.sums[-1]:  # a corner pixel is blank
        raise UserError("the labels seem to come last. Put them first, or add a header row.")
    return table


def _rows(file: TextIO) -> Iterator[tuple[int, list[str]]]:
    """Each filled row with its line number, from the first that is wide enough to be no title."""
    start = list(itertools.islice(filter(str.strip, file), MAX_TITLE_LINES))
    if not start:
        raise UserError("it is empty.")
    wide = (mark for mark in SEPARATORS if any(text.count(mark) >= PIXELS - 1 for text in start))
    if (separator := next(wide, None)) is None:
        raise UserError(f"its rows are too short. {EXPECTED}")
    lines = itertools.chain(start, itertools.islice(file, 2 * MAX_EXAMPLES))
    if sum(len(text) > PIXELS for text in lines) > MAX_EXAMPLES + 1:  # one may be a header
        raise UserError(f"it has more than {MAX_EXAMPLES:,} rows.")

    file.seek(0)
    reader, in_table = csv.reader(file, delimiter=separator, skipinitialspace=True), False
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        in_table = in_table or len(cells) > SIDE
        if cells and in_table:
            yield reader.line_num, cells
    if not in_table:
        raise UserError("it is empty.")


def _without_pandas_suffixes(cells: list[str]) -> list[str]:
    """pandas takes a first row of pixels for a header, and renames its repeats: 0, 0.1, 0.2."""
    names = set(cells)
    if not any({f"{name}.1", f"{name}.10", f"{name}.100"} <= names for name in names):
        return cells
    stems = [cell.rpartition(".")[0] for cell in cells]
    return [stem if stem in names else cell for stem, cell in zip(stems, cells, strict=True)]


def _is_header(cells: list[str]) -> bool:
    """Names do not repeat as pixels do, and they are not all pixels even if they are numbers."""
    names = set(cells[1:])
    return len(names) > PIXELS // 2 and not all(0 <= _number(name) <= 255 for name in names)


def _columns(header: list[str]) -> tuple[int, list[int]]:
    """Which column is the label, and which are the pixels, such as `pixel12`, `1x13` or `12`."""
    names = [name.strip("# \t").lower() for name in header]
    named = {name: i for i, name in enumerate(names) if not re.fullmatch("|unnamed: 0|id", name)}
    numbered = [name for name in named if re.search(r"\d", name)]
    # Of two numbers, either may be the row. So the file's order holds, unless it is alphabetical.
    if numbered == sorted(numbered) or not any(re.search(r"\d\D+\d", name) for name in numbered):
        numbered = list(in_order(numbered))
    pixels = [named.pop(name) for name in numbered]
    if len(pixels) == PIXELS + 1 and not named:  # numbered throughout, as pandas does
        return pixels[0], pixels[1:]
    if len(pixels) != PIXELS:
        raise UserError(f"its header has {len(pixels)} numbered columns. {EXPECTED}")
    if not named:
        raise UserError("it has no label column. Of Kaggle's two files, use train.csv.")
    labels = [named[name] for name in named if name in LABEL_NAMES or len(named) == 1]
    if len(labels) != 1:
        raise UserError(f"name exactly one of its columns `label`: it has {', '.join(named)}.")
    return labels[0], pixels


@functools.lru_cache(maxsize=4096)  # a file spells the same 256 numbers millions of times
def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _label(text: str) -> str:
    """NumPy and pandas write the label 7 as 7.0 or 7.000e+00, and some keyboards type it wide."""
    if NO_LABEL.fullmatch(text.strip()):
        raise UserError(f"Its label is missing: it says {text!r}.")
    if text.isdecimal():
        return class_name(unicodedata.normalize("NFKC", text))
    is_decimal = re.fullmatch(r"\s*\d+([.,]\d+|([.,]\d+)?[eE]\+\d+)\s*", text)
    return class_name(_number(text) if is_decimal else text)


def _from_0_to_255(table: Table) -> torch.Tensor:
    """Most rows decide whether white is 1 or 255, so that no odd value changes another image."""
    rows = torch.frombuffer(table.pixels, dtype=torch.float16).view(-1, PIXELS)
    highest = rows.amax(dim=1)
    is_to_1, is_to_255 = (highest > 0) & (highest <= 1 + OVERSHOOT), highest > 1 + OVERSHOOT
    white, is_odd = (1, is_to_255) if is_to_1.sum() > is_to_255.sum() else (255, is_to_1)
    for row in is_odd.nonzero().flatten().tolist():
        raise UserError(
            f"line {table.lines[row]} has pixels up to {highest[row]:.4g}, but most rows go from 0 "
            f"to {white}. Mend or delete that line."
        )
    return rows.clamp_(0, white).mul_(255 / white).view(-1, 1, SIDE, SIDE)


def _as_white_on_black(images: torch.Tensor) -> torch.Tensor:
    paper = float(images[:, 0, 0].float().median())  # the top row of most images is blank
    if paper > 255 / 2:
        images.neg_().add_(paper).clamp_(min=0).mul_(255 / paper)
    return images.round_().byte()


def _lie_on_their_side(images: torch.Tensor, labels: list[str]) -> bool:
    """Whether they are far more like MNIST's average digits once rows and columns are swapped."""
    if len(labels) < MIN_COMPARED or not set(labels) <= set(DIGITS):
        return False
    digits, their_labels = (tensor[:MAX_COMPARED] for tensor in mnist.load("train"))
    means = torch.stack([digits[their_labels == digit].float().mean(0) for digit in range(10)])
    step = math.ceil(len(labels) / MAX_COMPARED)
    sample, targets = images[::step].float(), torch.tensor([int(label) for label in labels[::step]])

    def accuracy(images: torch.Tensor) -> float:
        nearest = torch.cdist(images.flatten(1), means.flatten(1)).argmin(dim=1)
        return float((nearest == targets).float().mean())

    return accuracy(sample.mT) > max(0.5, accuracy(sample) + 0.2)
