"""Tensors as pictures that a page can show, and the way back."""

import base64
import io
import math
from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from mnist_app.errors import UserError
from mnist_app.runs.classifier import SIDE

SMALL = 200_000  # pixels; a larger picture is a photo, and goes as JPEG
# Colours for -1, 0, a half and 1. Blue against orange suits colour-blind eyes too.
NEGATIVE = torch.tensor([251.0, 146, 60])
ZERO = torch.tensor([22.0, 28, 52])
HALF = torch.tensor([99.0, 102, 241])
POSITIVE = torch.tensor([238.0, 242, 255])
TILE = 48  # pixels; about this much for each map of a sheet


def from_page(pixels: Any) -> Tensor:
    """A (1, 28, 28) image in 0..1, which the page has got from the server before."""
    are_bytes = isinstance(pixels, list) and all(type(p) is int and 0 <= p <= 255 for p in pixels)
    if not (pixels and are_bytes and len(pixels) == SIDE * SIDE):
        raise UserError(f"An image is a list of {SIDE * SIDE} whole numbers from 0 to 255.")
    return torch.tensor(pixels).reshape(1, SIDE, SIDE) / 255


def data_url(picture: Image.Image) -> str:
    kind = "PNG" if picture.width * picture.height < SMALL or picture.mode == "RGBA" else "JPEG"
    buffer = io.BytesIO()
    picture.save(buffer, kind, compress_level=1)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def grey(image: Tensor) -> str:
    """A (1, H, W) image of bytes."""
    return data_url(Image.fromarray(image[0].numpy()))


def sheet(maps: Tensor, columns: int, tile: int = TILE) -> str:
    """(N, H, W) values in -1..1 as a grid of coloured tiles, with clear gaps between them."""
    values = maps[..., None]
    colours = ZERO.lerp(NEGATIVE, (-values).clamp(0, 1))
    colours = colours.lerp(HALF, (2 * values).clamp(0, 1))
    colours = colours.lerp(POSITIVE, (2 * values - 1).clamp(0, 1))
    tiles = F.pad(colours, (0, 1), value=255).byte()  # (N, H, W, 4)

    zoom = max(1, round(tile / maps.shape[2]))
    tiles = tiles.repeat_interleave(zoom, dim=1).repeat_interleave(zoom, dim=2)
    rows, gap = math.ceil(len(maps) / columns), max(2, tiles.shape[2] // 14)
    tiles = F.pad(tiles, (0, 0, 0, gap, 0, gap, 0, rows * columns - len(maps)))
    _, height, width, _ = tiles.shape
    grid = tiles.reshape(rows, columns, height, width, 4).transpose(1, 2)
    pixels = grid.reshape(rows * height, columns * width, 4)[:-gap, :-gap]
    return data_url(Image.fromarray(pixels.numpy()))
