"""A static export beside an ONNX export of the same run, as whole commands; medians of 3."""

import time
from pathlib import Path
from statistics import median

from benchmarks import networks
from benchmarks.features import python

ROUNDS = 3


def export(name, kind, home):
    started = time.perf_counter()
    python("-m", "mnist_app", "export", name, Path(home, f"{name}-{kind}"), "--format", kind)
    return time.perf_counter() - started


def run(home):
    own = f"{networks.__file__}:OnePooling"  # the slowest of the usual ones to trace
    python("-m", "mnist_app", "train", own, "--epochs=1", "--train-size=256", "--name=OnePooling")
    for name in ("QuickNet", "OnePooling"):
        rounds = [[export(name, kind, home) for kind in ("static", "onnx")] for _ in range(ROUNDS)]
        static, onnx = map(median, zip(*rounds, strict=True))
        yield name, f"{static:.1f} s against {onnx:.1f} s, {static / onnx:.2f}×"
