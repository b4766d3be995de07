"""Train the helper that tells whole digits from halves and pairs in a picture."""

import random
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor

from mnist_app.data import mnist
from mnist_app.data.generated import lines, styles
from mnist_app.handwriting.pictures import judge
from mnist_app.handwriting.pictures.tracing import trace_mask
from mnist_app.handwriting.piece import Piece, merge

LINES = 11_000
KEPT = 0.3  # of the plainly wrong groups, which are most of them
EPOCHS = 4
BATCH = 256
LEARNING_RATE = 4e-3
# By how much a group must agree with one digit's ink, as intersection over union.
WRONG, RIGHT = 0.72, 0.9


def train_judge(path: Path = judge.WEIGHTS, line_count: int = LINES) -> float:
    """Write its weights, and return its loss on examples that it did not train on."""
    torch.manual_seed(0)
    views, targets = _examples(line_count)
    held_back = len(views) // 50
    model = judge.Judge().to(memory_format=torch.channels_last)
    batches = [
        batch + held_back
        for _ in range(EPOCHS)
        for batch in torch.randperm(len(views) - held_back).split(BATCH)
    ]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, len(batches))

    def loss_on(batch: Tensor) -> Tensor:
        inputs = views[batch].to(torch.float32, memory_format=torch.channels_last)
        return F.binary_cross_entropy_with_logits(model(inputs).flatten(), targets[batch])

    for batch in batches:
        optimizer.zero_grad()
        loss_on(batch).backward()
        optimizer.step()
        schedule.step()
    save_file({name: value.contiguous() for name, value in model.state_dict().items()}, path)
    model.eval()
    return loss_on(torch.arange(held_back)).item()


def _examples(line_count: int) -> tuple[Tensor, Tensor]:
    """Compose lines, trace and cut them as pictures are, and mark every candidate."""
    real, real_labels = (part[: line_count * 2] for part in mnist.load("train"))
    styled, _ = styles.digits(line_count * 2)
    images = torch.cat([real, (styled * 255).byte()])[:, 0].numpy()
    digits, zeros = list(images), list(real[real_labels == 0, 0].numpy())

    choose = random.Random(0)
    views, targets = [], []
    for _ in range(line_count):
        owners = lines.compose(digits, zeros, choose)
        if pieces := trace_mask(owners != lines.PAPER):
            runs, line_views = judge.candidates(pieces)
            whole = _ink_of_each_digit(merge(pieces), owners)
            fits = torch.tensor([_agreement(_ink_of_each_digit(r[2], owners), whole) for r in runs])
            kept = (fits > WRONG) | (torch.rand(len(fits)) < KEPT)
            views.append(line_views[kept])
            targets.append(((fits[kept] - WRONG) / (RIGHT - WRONG)).clamp(0, 1))
    return torch.cat(views), torch.cat(targets)


def _ink_of_each_digit(ink: Piece, owners: np.ndarray) -> np.ndarray:
    x, y = ink.segments[:, 0].astype(int).T
    return np.bincount(owners[y, x], minlength=lines.STRAY)[lines.PAPER + 1 : lines.STRAY]


def _agreement(part: np.ndarray, whole: np.ndarray) -> float:
    return float((part / (whole + part.sum() - part).clip(min=1)).max())
