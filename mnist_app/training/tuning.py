"""Speed-ups that suit any module. They depend on the model and the machine, never on a clock."""

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from mnist_app import hardware

WORK_PER_THREAD = 15_000_000  # operations in a batch's forward pass that make a thread worthwhile


@torch.no_grad()
def prefer_channels_last(model: nn.Module, images: Tensor) -> None:
    """Convolutions run faster with each pixel's channels side by side in memory.

    A module that flattens with `.view` cannot work in that layout, and keeps the usual one.
    So does any on Apple's GPU, where batch norm's gradients can come out wrong in it.
    """
    model.eval()(images)  # lazy layers get their weights from a first call
    if images.device.type == "mps":
        return
    try:
        model.to(memory_format=torch.channels_last)(images)
    except RuntimeError:
        for weight in model.parameters():
            weight.data = weight.data.clone(memory_format=torch.contiguous_format)


@torch.no_grad()
def operations(model: nn.Module, images: Tensor) -> int:
    """Multiplications and additions in the forward pass of one image."""
    with FlopCounterMode(display=False) as counter:
        model(images)
    return counter.get_total_flops() // len(images)


def thread_count(work: int) -> int:
    """For a tiny model, handing work to other threads takes longer than doing it."""
    return max(1, min(hardware.cpu_count(), work // WORK_PER_THREAD))
