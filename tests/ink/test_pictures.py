import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.ink.pictures import files
from mnist_app.ink.pictures.files import open_picture
from mnist_app.reading import answer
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


FORMS = {
    **{kind: lambda kind=kind: encode(CLEAN, kind) for kind in files.FORMATS},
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
        (lambda: bytes(files.MOST_BYTES + 1), "MB"),
        (lambda: encode(picture(" ".join(["1" * 15] * 8))), "100 digits"),
    ],
)
def test_bad_pictures_are_explained(read, data, cause):
    with pytest.raises(UserError, match=cause):
        read(data())
