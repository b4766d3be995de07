import struct

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.handwriting.pictures import opening
from mnist_app.handwriting.pictures.opening import open_picture
from mnist_app.reading import answer
from tests.reading.writing import write
from tests.support import encode, picture

TEXT = "2745"
CLEAN = picture(TEXT)


@pytest.fixture
def read(digit_net):
    return lambda data: answer.read_picture(open_picture(data), digit_net).text


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode(CLEAN.rotate(90, expand=True), "JPEG", exif=exif)


def shaded():
    light = np.linspace(0.35, 1, CLEAN.width) * np.ones((CLEAN.height, 1))
    light[:, 300:] *= 0.7  # a shadow's edge
    noise = np.random.default_rng(0).normal(0, 3, light.shape)
    grey = np.asarray(picture(TEXT, ink="#444").convert("L")) * light + noise
    return encode(Image.fromarray(grey.clip(0, 255).astype(np.uint8)), "JPEG")


def ruled(colour, squared=False, tilt=0, written=True):
    page = Image.new("RGB", CLEAN.size, "white")
    for y in range(12, page.height, 50):
        ImageDraw.Draw(page).line([0, y, page.width, y + tilt], colour, 2)
    for x in range(20, page.width if squared else 0, 50):
        ImageDraw.Draw(page).line([x, 0, x, page.height], colour, 2)
    ink = picture(TEXT, "#223" if written else "white", width=6)
    return encode(Image.fromarray(np.minimum(page, ink)))


def specked():
    page = CLEAN.copy()
    for x, y in np.random.default_rng(0).integers(0, page.size, (40, 2)):
        ImageDraw.Draw(page).ellipse([x, y, x + 4, y + 4], "black")
    return encode(page)


def on_a_table(margin):
    return encode(ImageOps.expand(CLEAN, margin, "#543").rotate(3, fillcolor="#543"), "JPEG")


def drawn_on(page, *shapes):
    """Each shape is the name of an ImageDraw method and its arguments."""
    page = page.copy()
    for name, *arguments in shapes:
        getattr(ImageDraw.Draw(page), name)(*arguments)
    return encode(page)


def on_a_page(size, place, shrink=1):
    page = Image.new("RGB", size, "white")
    page.paste(CLEAN.reduce(shrink), place)
    return page


def in_cells():
    cells = [("rectangle", [43 + 131 * n, 35, 174 + 131 * n, 235], None, 0, 3) for n in range(4)]
    return drawn_on(CLEAN, *cells)


def captioned():
    font = ImageFont.load_default(50)
    return drawn_on(on_a_page((800, 400), (0, 80)), ("text", (60, 40), "Room number", 0, font))


def in_a_window():
    window = ImageOps.expand(ImageOps.expand(CLEAN, (0, 30, 0, 0), "#333"), 40, "#777")
    return encode(window)


def patterned():
    y, x = np.mgrid[: CLEAN.height // 4 + 1, : CLEAN.width // 4]
    paper = 0.7 + 0.07 * np.sin(1.5 * y + 2 * np.sin(x / 14))
    ink = np.asarray(picture(TEXT, "#666", width=12).convert("L").resize(paper.shape[::-1]))
    return encode(Image.fromarray((ink * paper).astype(np.uint8)))


def with_exif(tags):
    """A JPEG on its side, whose EXIF block has entries of (tag, type, count, value)."""
    entries = [(0x0112, 3, 1, 6), *tags]
    block = b"II*\0" + struct.pack("<IH", 8, len(entries))
    block += b"".join(struct.pack("<HHII", *entry) for entry in entries) + bytes(4)
    return encode(CLEAN.rotate(90, expand=True), "JPEG", exif=b"Exif\0\0" + block)


FORMS = {
    **{kind: lambda kind=kind: encode(CLEAN, kind) for kind in opening.FORMATS},
    "light on dark": lambda: encode(picture(TEXT, "white", "black")),
    "yellow on white": lambda: encode(picture(TEXT, "yellow")),
    "blue on black": lambda: encode(picture(TEXT, "blue", "black")),
    "red on green": lambda: encode(picture(TEXT, "#c80000", "#00c800")),
    "black on transparent": lambda: encode(picture(TEXT, "black", (0, 0, 0, 0), mode="RGBA")),
    "white on transparent": lambda: encode(picture(TEXT, "white", (255,) * 3 + (0,), mode="RGBA")),
    "palette": lambda: encode(CLEAN.convert("P")),
    "one bit": lambda: encode(CLEAN.convert("1")),
    "CMYK": lambda: encode(CLEAN.convert("CMYK"), "JPEG"),
    "16-bit": lambda: encode(
        Image.fromarray(np.asarray(CLEAN.convert("L"), np.uint16) * 200 + 9000)
    ),
    "EXIF": sideways,
    "EXIF with text for a number": lambda: with_exif([(0x011A, 2, 3, 0x3237)]),
    "EXIF that points nowhere": lambda: with_exif([(0x8769, 4, 1, 99999), (0x010F, 2, 99, 9999)]),
    "no EXIF in its block": lambda: encode(CLEAN, "WEBP", exif=b"Exif\0\0nonsense"),
    "on a line": lambda: drawn_on(CLEAN, ("line", [30, 216, 600, 218], "black", 4)),
    "above a line": lambda: drawn_on(CLEAN, ("line", [30, 236, 600, 240], "black", 4)),
    "in cells": in_cells,
    "under a caption": captioned,
    "in a window": in_a_window,
    "patterned paper": patterned,
    "beside a pen": lambda: drawn_on(
        on_a_page((1200, 900), (100, 50)), ("line", [250, 480, 1000, 700], "#222", 30)
    ),
    "small on a page": lambda: encode(on_a_page((2100, 2970), (300, 400), shrink=3)),
    "thin pencil": lambda: encode(picture(TEXT, "#aaa", width=2)),
    "thick marker": lambda: encode(picture(TEXT, width=24)),
    "shadow": shaded,
    "specks": specked,
    "ruled": lambda: ruled("#9bd"),
    "dark and tilted ruling": lambda: ruled("#444", tilt=20),
    "squared": lambda: ruled("#9ab", squared=True),
    "on a table": lambda: on_a_table((80, 60)),
    "far away on a table": lambda: on_a_table(300),
    "in a box": lambda: encode(ImageOps.expand(ImageOps.expand(CLEAN, 4), 60, "white")),
    "tight crop": lambda: encode(CLEAN.crop(ImageOps.invert(CLEAN).getbbox())),
    "small": lambda: encode(CLEAN.reduce(6)),
    "48 megapixels": lambda: encode(ImageOps.pad(CLEAN, (8000, 6000), color="white"), "JPEG"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_reads_the_same(read, form):
    assert read(FORMS[form]()) == TEXT


def photo_of(drawing, width=8):
    lines = [("line", [*map(tuple, stroke + stroke[-1:])], "black", width) for stroke in drawing]
    dots = [("circle", stroke[0], width / 2, "black") for stroke in drawing]
    return drawn_on(Image.new("RGB", (900, 260), "white"), *lines, *dots)


@pytest.mark.parametrize("text", ["2705", "4020", "5247", "7200"])
def test_digits_that_touch_are_cut_apart(read, text):
    assert read(photo_of(write(text, gap=-2))) == text


def test_a_tail_that_dips_into_the_line_is_no_point(read):
    two = [[60, 90], [90, 60], [120, 90], [60, 180], [90, 168], [115, 186], [145, 186], [160, 176]]
    drawing = [two, [[190, 60], [260, 60], [215, 186]]]
    rule = ("line", [20, 186, 500, 186], "black", 3)
    assert read(drawn_on(open_picture(photo_of(drawing, 5)), rule)) == "27"


def test_a_pale_stretch_does_not_break_a_stroke():
    page, stretch = picture("2", width=7), (100, 190, 108, 230)
    pale = Image.blend(page, Image.new("RGB", page.size, "white"), 0.6)
    page.paste(pale.crop(stretch), stretch)
    assert len(answer.trace(page.reduce(2)).pieces) == 1


@pytest.mark.parametrize("text", ["-2.75", "1/2", "12:45 20"])
def test_marks_are_read_in_pictures_too(read, text):
    assert read(photo_of(write(text))) == text


def test_grain_beside_a_stroke_is_no_piece_of_ink():
    """A pale smear runs from the stroke to a fleck, which is itself too pale to be ink."""
    stroke = ("line", [100, 40, 100, 200], "black", 8)
    smear, fleck = ("line", [100, 120, 114, 120], "#b8b8b8", 14), ("circle", (116, 120), 7, "#aaa")
    page = drawn_on(Image.new("RGB", (240, 240), "white"), smear, fleck, stroke)
    assert len(answer.trace(open_picture(page)).pieces) == 1


def test_a_long_uneven_minus_is_not_erased_as_a_rule(read):
    minus = [[20, 132], [34, 122], [150, 120], [166, 112]]
    assert read(photo_of([minus, *write("  27")], 5)) == "-27"


def test_a_dash_alone_has_no_digits_but_a_row_of_joined_digits_has(read):
    assert read(photo_of([[[300, 120], [420, 126]]])) is None
    assert read(photo_of(write("20" * 5, gap=-2))) == "20" * 5


def test_a_caption_is_shown_as_unread(digit_net):
    reading = answer.read_picture(open_picture(captioned()), digit_net)
    ((left, top, right, bottom),) = reading.unread
    assert left < 70 and right > 330 and 40 < top < bottom < 100 and not reading.unsure


def test_a_traced_digit_can_be_kept_as_strokes(digit_net):
    digits = answer.read_picture(CLEAN, digit_net).digits
    assert [answer.read_strokes(digit.strokes, digit_net).text for digit in digits] == list(TEXT)


@pytest.mark.parametrize("digit", "012457")
def test_a_digit_may_fill_its_picture(read, digit):
    page = picture(digit, width=14)
    assert read(encode(page.crop(ImageOps.invert(page).getbbox()))) == digit


def test_lines_come_in_reading_order(read):
    assert read(encode(picture("2027 451 70").rotate(4, fillcolor="white"))) == "2027 451 70"


@pytest.mark.parametrize("invert", [False, True])
def test_mnist_pictures_read_as_the_tensors_do(read, digit_net, invert):
    images = mnist.load("train")[0][:400]
    expected = answer.predict(digit_net, mnist.to_unit(images)).argmax(dim=1).tolist()
    files = [encode(Image.fromarray((255 - i if invert else i)[0].numpy())) for i in images]
    assert sum(read(file) != str(digit) for file, digit in zip(files, expected, strict=True)) <= 1


def test_a_blank_page_has_no_ink(read):
    grain = np.random.default_rng(0).normal(200, 5, (300, 400)).astype(np.uint8)
    for page in (
        Image.new("RGB", (300, 200), "white"),
        Image.new("RGBA", (1, 1)),
        Image.fromarray(grain),
    ):
        assert read(encode(page)) is None
    assert read(ruled("#9bd", squared=True, written=False)) is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: b"<html>", "not a picture"),
        (lambda: encode(CLEAN, "PPM"), "not a picture"),
        (lambda: encode(CLEAN, "JPEG")[:4000], "truncated"),
        (lambda: encode(CLEAN)[:1500], "truncated"),
        (lambda: encode(Image.new("1", (9000, 9000)))[:200], "megapixels"),
        (lambda: encode(Image.new("1", (1, opening.MAX_SIDE + 1))), "a side of more than"),
        (lambda: bytes(opening.MAX_BYTES + 1), "MB"),
        (lambda: encode(picture(" ".join(["1" * 15] * 8))), "100 digits"),
    ],
)
def test_bad_pictures_are_explained(read, data, cause):
    with pytest.raises(UserError, match=cause):
        read(data())
