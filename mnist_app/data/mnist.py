"""MNIST as tensors, read from the archives that ship with the app."""

import functools
import gzip
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from mnist_app.paths import bundled


@functools.cache
def load(part: Literal["train", "test"]) -> tuple[Tensor, Tensor]:
    """Return (N, 1, 28, 28) images of bytes, and their (N,) labels."""
    prefix = {"train": "train", "test": "t10k"}[part]
    images = _read(f"{prefix}-images-idx3-ubyte.gz", header_bytes=16)
    labels = _read(f"{prefix}-labels-idx1-ubyte.gz", header_bytes=8).astype(np.int64)
    return torch.from_numpy(images.reshape(-1, 1, 28, 28)), torch.from_numpy(labels)


def to_unit(images: Tensor) -> Tensor:
    """Scale bytes to 0..1, the range of every image in this app."""
    return images.float().div_(255)


def _read(name: str, header_bytes: int) -> np.ndarray:
    data = gzip.decompress((bundled("assets/mnist") / name).read_bytes())
    return np.frombuffer(data, np.uint8, offset=header_bytes).copy()
