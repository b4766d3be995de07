import json

import pytest

from mnist_app.errors import UserError
from mnist_app.ink.drawing_files import MAX_LINE_LENGTH, drawings_in

DRAWINGS = [{"label": label, "strokes": [[[0, 0], [5, 90]]]} for label in ("7", "é", None)]
LINES = [json.dumps(drawing, ensure_ascii=False).encode() for drawing in DRAWINGS]


@pytest.mark.parametrize(
    "data",
    [
        b"\n".join(LINES),
        b"\r".join(LINES),
        b"\r\n\r\n".join(LINES) + b"\r\n",
        b"".join(b"\xef\xbb\xbf" + line + b"\n" for line in LINES),
        json.dumps(DRAWINGS).encode(),
        json.dumps(DRAWINGS, indent=2).encode("utf-8-sig"),
    ],
)
def test_every_way_of_saving_gives_the_same_drawings(data):
    assert [{"label": d.label, "strokes": d.strokes} for d in drawings_in(data)] == DRAWINGS


def test_one_drawing_may_be_laid_out_in_any_way(tmp_path):
    (tmp_path / "one.json").write_text(json.dumps(DRAWINGS[0], indent=1))
    assert [drawing.label for drawing in drawings_in(tmp_path / "one.json")] == ["7"]


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"label": "' + b"x" * 2 * MAX_LINE_LENGTH + b'"}', "longer than"),
        (LINES[1].decode().encode("latin-1"), "not UTF-8"),
        (LINES[0][:-9], "not one JSON object"),
        (b"[" * 5000, "not one JSON object"),
        (b'{"label": "7"}', '"strokes"'),
        (b'{"strokes": [[[0, NaN]]]}', "finite"),
    ],
    ids=range(6),
)
def test_a_bad_line_costs_only_itself(line, cause, place):
    found = list(drawings_in(b"\n".join([*LINES[:place], line, *LINES[place:]])))
    bad = found.pop(place)
    assert bad.line == place + 1 and cause in bad.error
    assert [(drawing.label, drawing.error) for drawing in found] == [
        (drawing["label"], None) for drawing in DRAWINGS
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "no drawings"),
        (b"[]", "no drawings"),
        (json.dumps(DRAWINGS).encode("utf-16"), "not UTF-8"),
        (json.dumps(DRAWINGS, indent=1).encode()[:-20], "not valid JSON"),
    ],
    ids=range(4),
)
def test_an_unusable_file_is_explained(data, cause):
    with pytest.raises(UserError, match=cause):
        list(drawings_in(data))
