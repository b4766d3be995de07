"""Speed-ups that suit any module. They depend on the model and the machine, never on a clock."""

import copy
import ctypes
import platform
import traceback
from collections.abc import Callable

import torch
import torch.utils.checkpoint
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from mnist_app import hardware
from mnist_app.runs.classifier import Classifier
from mnist_app.training import shortcuts
from mnist_app.training.recorder import Call, Recorder
from mnist_app.training.shortcuts import Shortcuts
from mnist_app.training.steadiness import unsteady

TRIAL_IMAGES = 8
TOLERANCE = 0.01  # of a result's size; rounding can tip a ReLU or a maximum the other way
WORK_PER_THREAD = 15_000_000  # operations in a batch's forward pass that make a thread worthwhile
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as in glibc's malloc.h


def sped_up(build: Callable[[str], Classifier], device: str, learning: bool = True) -> Classifier:
    """`build(device)`, with channels-last memory and `Shortcuts` if those are safe for it.

    They are tried on a model of its own, so that the one that is returned has never been trained.
    Convolutions run faster with each pixel's channels side by side in memory. On Apple's GPU,
    batch norm's gradients can come out wrong in that layout.
    """
    try:
        with torch.random.fork_rng(devices=[]):
            trial = _try(build("cpu"), learning) if device != "mps" else None
    except Exception:  # whatever went wrong, the plain module is right
        trial = None
    model = build(device)
    if trial:
        model.to(memory_format=torch.channels_last)
    if trial and trial.taken:  # looking for them has its own small cost
        Shortcuts().attach(model.module)
    return model


def _try(model: Classifier, learning: bool) -> Shortcuts | None:
    """The shortcuts after a trial, or None if the module is to stay plain."""
    images = torch.rand(TRIAL_IMAGES, 1, 28, 28, generator=torch.Generator().manual_seed(0))
    modes = (True, False) if learning else (False,)
    passes = [_record(model.train(mode), images) for mode in modes]
    if not {call.name for call in passes[0]} & {"conv2d", "dropout"}:
        return None
    if not all(map(shortcuts.are_safe_for, passes)):
        return None
    if any(unsteady(model.train(mode), images) for mode in modes):  # later passes may differ
        return None

    weights = copy.deepcopy(model.state_dict())
    plain = [result for mode in modes for result in _results(model.train(mode), images)]
    model.load_state_dict(weights)  # batch norm has moved on
    trial = Shortcuts(shortcuts.pytorchs_dropout)
    trial.attach(model.to(memory_format=torch.channels_last).module)
    quick = [result for mode in modes for result in _results(model.train(mode), images)]
    pairs = zip(plain, quick, strict=True)
    return trial if all((a - b).norm() <= TOLERANCE * a.norm() for a, b in pairs) else None


@torch.enable_grad()
def _record(model: Classifier, images: Tensor) -> list[Call]:
    calls: list[Call] = []

    def see(call: Call) -> None:
        calls.append(call)
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
        if torch.utils.checkpoint.__file__ in files:
            raise NotImplementedError("The backward pass would repeat this without the shortcuts.")

    with Recorder(model, see):
        model(images)
    return calls


@torch.enable_grad()
def _results(model: nn.Module, images: Tensor) -> list[Tensor]:
    """The logits, and in training the gradients too."""
    torch.default_generator.manual_seed(0)
    logits = model(images)
    if not model.training:
        return [logits]
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    loss = logits.log_softmax(dim=1)[:, 0].mean()
    gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
    return [logits, torch.cat([gradient.flatten() for gradient in gradients])]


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
