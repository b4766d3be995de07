"""The file format of MNIST and Fashion-MNIST: a short header, then bytes, all gzipped."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from isal import igzip  # the standard `gzip` takes twice as long, and every training waits for it
from torch import Tensor

Part = Literal["train", "test"]


def load(folder: Path, part: Part) -> tuple[Tensor, Tensor]:
    """Return (N, 1, 28, 28) images of bytes, and their (N,) labels."""
    prefix = {"train": "train", "test": "t10k"}[part]
    images = _read(folder / f"{prefix}-images-idx3-ubyte.gz")
    labels = _read(folder / f"{prefix}-labels-idx1-ubyte.gz")
    # NumPy converts the labels, as PyTorch would start threads that do not survive a fork.
    return torch.from_numpy(images).unsqueeze(1), torch.from_numpy(labels.astype(np.int64))


def _read(path: Path) -> np.ndarray:
    with igzip.open(path) as file:
        dimensions = file.read(4)[3]
        shape = [int.from_bytes(file.read(4), "big") for _ in range(dimensions)]
        values = np.empty(math.prod(shape), np.uint8)
        if file.readinto(values) != len(values) or file.read(1):  # the end holds a checksum
            raise OSError(f"{path} is not the size that its header gives")
    return values.reshape(shape)
