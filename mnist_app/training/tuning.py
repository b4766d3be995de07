"""Speed-ups that suit any module. They depend on the model and the machine, never on a clock."""

import ctypes
import platform

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from mnist_app import hardware
from mnist_app.runs.classifier import Classifier
from mnist_app.training.recorder import Call, Recorder
from mnist_app.training.shortcuts import Shortcuts

WORK_PER_THREAD = 15_000_000  # operations in a batch's forward pass that make a thread worthwhile
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as in glibc's malloc.h


def speed_up(model: Classifier, images: Tensor) -> None:
    """Use channels-last memory and `Shortcuts`, if the module computes the same with them.

    Convolutions run faster with each pixel's channels side by side in memory. On Apple's GPU,
    batch norm's gradients can come out wrong in that layout.
    This leaves the model in evaluation mode.
    """
    calls: list[Call] = []
    with torch.no_grad():
        model.eval()(images)  # lazy layers get their weights from a first call
        with Recorder(model, calls.append):
            model(images)
    names = {call.name for call in calls}
    if images.device.type == "mps" or not names & {"conv2d", "dropout"}:
        return
    plain, shortcuts = _results(model, images), Shortcuts()
    hooks = shortcuts.attach(model.module)
    try:
        model.to(memory_format=torch.channels_last)
        torch.testing.assert_close(
            _results(model, images), plain, rtol=1e-3, atol=1e-4, check_stride=False
        )
        if shortcuts.taken or "dropout" in names:  # looking for them has its own small cost
            return
    except Exception:  # whatever went wrong, the plain module is right
        for tensor in (*model.parameters(), *model.buffers()):
            tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)
    for hook in hooks:
        hook.remove()


def _results(model: nn.Module, images: Tensor) -> list[Tensor | None]:
    """The logits, and the gradient of each weight that learns."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    logits = model(images)
    if not logits.requires_grad:
        return [logits]
    loss = logits.log_softmax(dim=1)[:, 0].mean()
    return [logits, *torch.autograd.grad(loss, weights, allow_unused=True)]


def keep_freed_memory() -> None:
    """Linux takes back each large tensor as it is freed, and is slow to hand out the next."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)  # the most that it allows
        libc.mallopt(M_TRIM_THRESHOLD, 2**28)


@torch.no_grad()
def operations(model: nn.Module, images: Tensor) -> int:
    """Multiplications and additions in the forward pass of one image."""
    with FlopCounterMode(display=False) as counter:
        model(images)
    return counter.get_total_flops() // len(images)


def thread_count(work: int) -> int:
    """For a tiny model, handing work to other threads takes longer than doing it."""
    return max(1, min(hardware.cpu_count(), work // WORK_PER_THREAD))
