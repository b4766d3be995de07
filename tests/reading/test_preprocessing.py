import numpy as np
import pytest
import torch
from PIL import Image

import mnist_app
from mnist_app.errors import UserError
from mnist_app.ink import pen
from tests.support import picture, strokes

SEVEN = pen.from_strokes(strokes("7"))[None]


def in_alpha(colour):
    """Every pixel has one colour, and only transparency shows the ink."""
    image = Image.new("RGBA", picture("7").size, colour)
    image.putalpha(picture("7", ink=255, paper=0, mode="L"))
    return np.asarray(image)


KINDS = {
    "strokes": lambda: strokes("7"),
    "picture": lambda: picture("7"),
    "light on dark": lambda: picture("7", ink="white", paper="black"),
    "bytes": lambda: np.asarray(picture("7")),
    "floats": lambda: np.asarray(picture("7", mode="L")) / 255,
    "channels first": lambda: torch.tensor(np.asarray(picture("7"))).permute(2, 0, 1),
    "black in alpha": lambda: {"background": None, "layers": [], "composite": in_alpha("black")},
    "white in alpha": lambda: in_alpha("white"),
    "normalised": lambda: (SEVEN - 0.1307) / 0.3081,
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_drawing_gives_the_same_tensor(kind):
    image = mnist_app.preprocess(KINDS[kind]())
    assert image.shape == (1, 1, 28, 28) and image.dtype == torch.float32
    assert image.min() >= 0 and image.max() <= 1
    assert torch.cosine_similarity(image.flatten(), SEVEN.flatten(), dim=0) > 0.93


def test_a_path_is_opened(tmp_path):
    picture("7").save(tmp_path / "7.png")
    from_file = mnist_app.preprocess({"composite": str(tmp_path / "7.png")})
    assert torch.equal(from_file, mnist_app.preprocess(picture("7")))


def test_a_blank_drawing_is_none():
    clear, white = np.zeros((300, 300, 4), np.uint8), np.full((28, 28), 255, np.uint8)
    for blank in (None, [], [[]], {"composite": None}, {"composite": clear}, white):
        assert mnist_app.preprocess(blank) is None


@pytest.mark.parametrize("bad", [7, {}, [7], np.zeros((9, 28, 28)), np.full((28, 28), np.nan)])
def test_what_is_no_drawing_is_refused(bad):
    with pytest.raises(UserError):
        mnist_app.preprocess(bad)
