import io

import pandas as pd
import pytest
import torch

from mnist_app.data import mnist
from mnist_app.datafiles import csv_file
from mnist_app.errors import UserError

IMAGES, LABELS = (tensor[:4] for tensor in mnist.load("test"))
ROWS = [[int(y), *x.flatten().tolist()] for x, y in zip(IMAGES, LABELS, strict=True)]
HEADER = ["label", *(f"pixel{i}" for i in range(784))]
GRID = ["label", *(f"{y}x{x}" for y in range(1, 29) for x in range(1, 29))]


def table(rows, separator=",", spell=str):
    return "".join(separator.join(map(spell, row)) + "\n" for row in rows)


def with_pixels(change):
    return [[label, *map(change, pixels)] for label, *pixels in ROWS]


def changed(rows, row, column, value):
    rows = [list(cells) for cells in rows]
    rows[row][column] = value
    return rows


def summed(rows, label="Total", divisor=1, places=3):
    columns = list(zip(*rows, strict=True))[1:]
    return [*rows, [label, *(round(sum(column) / divisor, places) for column in columns)]]


UNIT = with_pixels(lambda value: value / 255)
WHITE = ROWS[0].index(255)  # a column of the first row


def resaved(text):
    return pd.read_csv(io.StringIO(text)).to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "digits.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return csv_file.read(tmp_path / "digits.csv")

    return read


SAME = {
    "no header": table(ROWS),
    "Kaggle": table([HEADER, *ROWS]),
    "row by column": table([GRID, *ROWS]),
    "label last": table(row[1:] + row[:1] for row in [["class", *HEADER[1:]], *ROWS]),
    "sorted columns": table(zip(*sorted(zip(HEADER, *ROWS, strict=True)), strict=True)),
    "pandas' index": table([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "pandas' numbers": table([range(785), *ROWS]),
    "savetxt": table(ROWS, " ", "{:.18e}".format),
    "Excel": "\ufeffDigits;;\r\n;;\r\n" + table([HEADER, *ROWS], ";").replace("\n", ";\r\n"),
    "quoted": table([HEADER, *ROWS], spell='"{}"'.format),
    "tabs": table(ROWS, "\t"),
    "joined files": table([HEADER, *ROWS[:2], [], HEADER, *ROWS[2:]]),
    "0 to 1": table(with_pixels(lambda value: value / 255)),
    "decimal commas": table(with_pixels(lambda value: value / 255), ";").replace(".", ","),
    "column before row": table([["label", *(f"x{i % 28}_y{i // 28}" for i in range(784))], *ROWS]),
    "sorted grid": table(zip(*sorted(zip(GRID, *ROWS, strict=True)), strict=True)),
    "first row taken for a header": resaved(table(ROWS)),
    "the same, from 0 to 1": resaved(table(with_pixels(lambda value: value / 255))),
    "one pixel just over 1": table(changed(UNIT, 0, WHITE, 1.002)),
    "one pixel just under 0": table(changed(UNIT, 0, 1, -0.002)),
    "a full-width label": table(changed(ROWS, 0, 0, "\uff17")),
    "black on white": table(with_pixels(lambda value: 255 - value)),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_examples(read, form):
    examples = read(SAME[form])
    assert examples.labels == ["7", "2", "1", "0"] and torch.equal(examples.images, IMAGES)


@pytest.mark.parametrize("rows", [ROWS, UNIT], ids=["to 255", "to 1"])
@pytest.mark.parametrize(("label", "divisor"), [("Total", 1), ("", 1), (10, 1), ("Mittel", 4)])
def test_a_row_of_totals_or_averages_is_left_out_and_named(read, rows, label, divisor):
    examples = read(table([HEADER, *summed(rows, label, divisor)]))
    assert examples.labels == ["7", "2", "1", "0"] and torch.equal(examples.images, IMAGES)
    assert examples.notes == ("Line 6 holds totals or averages, so it was left out.",)


def test_repeats_blank_images_and_a_class_named_sum_are_examples(read):
    rows = [ROWS[0]] * 3 + [["sum", *ROWS[1][1:]], [0] * 785]
    examples = read(table(rows))
    assert examples.labels == ["7", "7", "7", "sum", "0"]
    assert examples.notes == (
        "Line 4 makes a class of 'sum', though every other label is a number.",
    )


def test_another_scale_gets_a_warning(read):
    assert "pixel is 15 of 255" in read(table(with_pixels(lambda value: value // 16))).notes[0]


def test_grey_paper_becomes_black(read):
    images = read(table(with_pixels(lambda value: round(230 - value * 230 / 255)))).images
    assert (images.int() - IMAGES.int()).abs().max() <= 1 and not images[IMAGES == 0].any()


def test_only_digits_on_their_side_get_a_warning(read):
    images, labels = (tensor[-60:] for tensor in mnist.load("train"))

    def notes(images, labels):
        return read(table(torch.cat([labels[:, None], images.flatten(1)], dim=1).tolist())).notes

    assert "on their side" in notes(images.mT, labels)[0]
    assert notes(images, labels) == notes(images.mT, labels.flip(0)) == ()


def test_labels_may_be_any_text(read):
    names = ['"a, b"', "étoile", "007", "1.5"]
    text = table([name, *row[1:]] for name, row in zip(names, ROWS, strict=True))
    assert read(text).labels == ["a, b", "étoile", "007", "1.5"]


REFUSED = {
    "it is empty": "\n \n",
    "header and no rows": table([HEADER]),
    "too short": "label,x\n1,2\n",
    "no label column": table(row[1:] for row in [HEADER, *ROWS]),
    "labels seem to come last": table(row[1:] + row[:1] for row in ROWS),
    "line 1 is unreadable. It has 500 values": table([ROWS[0][:500], *ROWS]),
    "line 5 is unreadable. It has 786 values": table([*ROWS, [1, *ROWS[0]]]),
    "line 3 .* 'x' is not a number": table([HEADER, ROWS[0], [*ROWS[1][:-1], "x"]]),
    "line 1 .* 'nan' is not a number": table([[*ROWS[0][:-1], "nan"]]),
    "line 1 .* '-1' is not a number from 0 to 255": table(with_pixels(lambda value: value - 1)),
    "line 1 .* '-0.4.*' is not": table(with_pixels(lambda v: (v / 255 - 0.13) / 0.31)),
    "line 2 has pixels up to 7, but most rows go from 0 to 1": table(changed(UNIT, 1, 300, 7)),
    "line 5 has pixels up to 1, but most rows go from 0 to 255": table([*ROWS, UNIT[0]]),
    "line 1 has pixels up to [2-4]": table(summed(UNIT)[::-1]),
    "line 2 .* '999' is not a number from 0 to 255": table(changed(ROWS, 1, 300, 999)),
    "line 2 .* label must be a name": table([ROWS[0], ["", *ROWS[1][1:]]]),
    "line 2 .* label is missing: it says 'n/a'": table(changed(ROWS, 1, 0, "n/a")),
    "line 2 .* label is missing: it says '#REF!'": table(changed(ROWS, 1, 0, "#REF!")),
    "UTF-8": table(ROWS).encode("utf-16"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, cause):
    with pytest.raises(UserError, match=rf"digits\.csv.*{cause}"):
        read(REFUSED[cause])


def test_too_many_rows_are_refused_before_any_is_parsed(read, monkeypatch):
    monkeypatch.setattr(csv_file, "MAX_EXAMPLES", 40)
    assert len(read(table([HEADER, *ROWS * 10])).labels) == 40
    with pytest.raises(UserError, match="more than 40 rows"):
        read(table([ROWS[0][:500], *ROWS * 11]))
