"""Generate drawings that are no digit, so that a model can learn to be unsure."""

import math
import random

import torch
from torch import Tensor

from mnist_app.data.generated.forms import FORMS, OVAL
from mnist_app.data.generated.styles import in_some_hand, ink
from mnist_app.data.generated.templates import curve, join, sample, uniform

BATCH = 24  # drawings that share a structure, such as "a box and two lines"
DIGITS = [template for forms in FORMS.values() for template in forms.values()]

BOX = "0,0 100,0 ; 100,100 ; 0,100 ; 0,0"
RING = "50,0 15,15 0,50 15,85 50,100 85,85 100,50 85,15 50,0"
TRIANGLE = "20~80,0 100,100 ; 0,100 ; 20~80,0"
LINE = "0,0~100 100,0~99"
ARCH = "0,100 12,25 50,0 88,25 100,100"
ZIGZAG = "0,90 20,0~30 ; 40,60~100 ; 60,0~31 ; 80,60~99 ; 100,10"
PARTS = [BOX, BOX, RING, RING, TRIANGLE, LINE, LINE, ARCH, ZIGZAG]
CORNER = "0~30,0 0,100 ; 60~90,94~106"  # a 4 without its stem
CUP = "20~90,0 0~8,55 15,96 70~100,85~104"


def scribbles(count: int) -> Tensor:
    """Return about `count` (N, 1, 28, 28) images."""
    # Structures are chosen by a generator that torch's seed seeds, so one seed decides all.
    choose = random.Random(int(torch.randint(2**31, ())))
    kinds = [_tangle, _outline, _assembly, _tube, _shape, _plant, _vase, *[_body, _misfit] * 2]
    batches = range(max(1, round(count / BATCH)))
    return torch.cat([ink(in_some_hand(kinds[n % len(kinds)](choose))) for n in batches])


def _tangle(choose: random.Random) -> Tensor:
    """A pen that wanders about."""
    return choose.choice([curve, join])(uniform(0, 100, BATCH, choose.randint(7, 15), 2))


def _outline(choose: random.Random) -> Tensor:
    """A star, a cloud or an animal's outline: a ring whose radius jumps."""
    corners = choose.randint(8, 18)
    angle = (torch.arange(corners) + uniform(-0.4, 0.4, BATCH, corners)) * math.tau / corners
    radius = uniform(12, 60, BATCH, corners, 1)
    points = 50 + radius * torch.stack([angle.cos(), angle.sin()], dim=2)
    return _turn(choose.choice([curve, join])(torch.cat([points, points[:, :1]], dim=1)))


def _assembly(choose: random.Random) -> Tensor:
    """Several simple parts, anywhere."""
    parts = choose.choices(PARTS, k=choose.randint(3, 6))
    return torch.cat([_place(_turn(sample(part, BATCH)), 0.2, 0.8) for part in parts], dim=1)


def _body(choose: random.Random) -> Tensor:
    """One large shape with details on it, like a face or a house."""
    body = sample(choose.choice([BOX, BOX, RING, OVAL, TRIANGLE]), BATCH)
    parts = choose.choices(PARTS, k=choose.randint(2, 5))
    details = [_place(_turn(sample(part, BATCH)), 0.1, 0.6, reach=55) for part in parts]
    return _turn(torch.cat([body, *details], dim=1))


def _tube(choose: random.Random) -> Tensor:
    """A long thing drawn by its outline, like a tool or a bottle."""
    rungs = choose.randint(4, 7)
    y = uniform(0.1, 1, BATCH, rungs).cumsum(dim=1)
    y = y / y[:, -1:] * 130
    spine = 50 + torch.randn(BATCH, rungs).cumsum(dim=1) * uniform(0, 14, BATCH, 1)
    half = 5 + uniform(0, 1, BATCH, rungs) ** 3 * 45
    left, right = (torch.stack([spine + side * half, y], dim=2) for side in (-1, 1))
    return _turn(join(torch.cat([left, right.flip(1), left[:, :1]], dim=1)))


def _plant(choose: random.Random) -> Tensor:
    """A head on a stem, like a flower, a tree or a lamp."""
    head = choose.choice([_outline, _outline, _tangle, _assembly, _vase])(choose)
    stem = choose.choice(["50,70~90 45~55,150~220", "40,85 40,150~200 ; 60,150~200 ; 60,85"])
    plant = torch.cat([head, sample(stem, BATCH)], dim=1)
    return _turn(plant) if choose.random() < 0.4 else plant


def _vase(choose: random.Random) -> Tensor:
    """Things are often mirror images of themselves, and digits seldom are."""
    points = uniform(0, 1, BATCH, choose.randint(5, 8), 2) * torch.tensor([50, 110])
    points[:, 1:-1, 1] = points[:, 1:-1, 1].sort(dim=1).values
    points[:, 0, 0] = 50
    half = choose.choice([curve, join])(points)
    return torch.cat([half, half * torch.tensor([-1, 1]) + torch.tensor([100, 0])], dim=1)


def _shape(choose: random.Random) -> Tensor:
    """One plain shape, or a flat stroke such as a digit's bar or hat on its own."""
    if choose.random() < 0.6:
        return _turn(sample(choose.choice([BOX, TRIANGLE, ZIGZAG]), BATCH))
    flat = torch.stack([torch.ones(BATCH), uniform(0, 0.35, BATCH)], dim=1)
    return sample(choose.choice(PARTS), BATCH) * flat[:, None, None]


def _misfit(choose: random.Random) -> Tensor:
    """Half a digit, or two digits, are not one digit. Knowing that helps to split a number."""
    if choose.random() < 0.35:
        narrow = torch.stack([uniform(0.4, 1, BATCH), torch.ones(BATCH)], dim=1)
        return sample(choose.choice([CORNER, CUP]), BATCH) * narrow[:, None, None]
    left, right = (
        sample(template, BATCH)
        for template in (choose.choice([*DIGITS, *FORMS[1].values()]), choose.choice(DIGITS))
    )
    right[..., 0] += left[..., 0].amax(dim=(1, 2), keepdim=True) + uniform(0, 25, BATCH, 1, 1)
    return torch.cat([left, right], dim=1)


def _turn(segments: Tensor) -> Tensor:
    """Rotate by quarter turns, or sometimes by any angle, and squash."""
    quarters = torch.randint(4, (BATCH,)) + uniform(0, 1, BATCH) * (torch.rand(BATCH) < 0.3)
    cos, sin = (quarters * math.pi / 2).cos(), (quarters * math.pi / 2).sin()
    rotation = torch.stack([cos, -sin, sin, cos], dim=1).reshape(BATCH, 1, 2, 2)
    return 50 + (segments - 50) * uniform(0.55, 1, BATCH, 1, 1, 2) @ rotation


def _place(segments: Tensor, smallest: float, largest: float, reach: float = 35) -> Tensor:
    size = uniform(smallest, largest, BATCH, 1, 1, 2)
    return (segments - 50) * size + 50 + uniform(-reach, reach, BATCH, 1, 1, 2)
