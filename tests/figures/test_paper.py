import csv
import io

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import is_math_text
from PIL import Image

from mnist_app.figures import paper


@given(st.text(alphabet="$\\_^{}a猫\n🙂", max_size=60))
def test_no_name_becomes_a_formula(name):
    assert not is_math_text(paper.plain(name))


@pytest.mark.filterwarnings("error")
def test_names_that_matplotlib_would_refuse_or_blur_are_drawn_apart():
    pictures = {paper.png(paper.sheet(name, 1)) for name in ("猫", "犬", r"$\nonsense{$")}
    assert len(pictures) == 3


def test_a_long_name_keeps_its_end():
    assert paper.plain("a" * 50 + "-lr-0.01", 20).endswith("-lr-0.01")


def test_a_spreadsheet_runs_no_name_and_keeps_negative_numbers():
    text = paper.as_csv([["=1+1", "-x", "@a", "plain", -1.5]])
    assert next(csv.reader([text.removeprefix("\ufeff")])) == [
        *("'=1+1", "'-x", "'@a", "plain", "-1.5")
    ]


@pytest.mark.parametrize(("side", "captions"), [(28, []), (3, ["a\nb"] * 7)])
def test_each_tile_of_a_mosaic_is_at_its_column_and_row(side, captions):
    figure = paper.sheet("Tiles", 3)
    axes, tiles = figure.subplots(), (30.0 * torch.arange(7)).view(7, 1, 1).expand(7, side, side)
    paper.mosaic(axes, tiles, 3, captions, vmin=0, vmax=255)
    pixels = np.asarray(Image.open(io.BytesIO(paper.png(figure))))[::-1]
    places = axes.transData.transform([(n % 3, n // 3) for n in range(8)]).astype(int)
    assert [pixels[y, x, 0] for x, y in places] == pytest.approx([*range(0, 210, 30), 255], abs=1)


def test_several_figures_make_one_picture():
    picture = Image.open(io.BytesIO(paper.png(paper.sheet("A", 1), paper.sheet("B", 2))))
    assert picture.size == (paper.WIDTH * paper.DPI, 3 * paper.DPI)
