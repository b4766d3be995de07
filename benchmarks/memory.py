"""The peak memory of `mnist-app train`, beside the plain script's. It needs Linux.

Twenty steps and a test reach the peak, as every step needs the same. NETWORKS chooses some.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from benchmarks import networks
from benchmarks.learners import NAMES, SCRIPT
from mnist_app.paths import bundled

IMAGES = 20 * 128
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def peak(*words):
    """Megabytes that a command and its children hold of their own, with shared pages once."""
    process, most = psutil.Popen([sys.executable, *map(str, words)], **QUIET), 0
    while process.poll() is None:
        with contextlib.suppress(OSError, psutil.Error):  # one of them ended meanwhile
            most = max(most, sum(map(kilobytes, [process, *process.children(recursive=True)])))
        time.sleep(0.01)
    assert process.returncode == 0
    return most / 1024


def kilobytes(process):
    """Without the libraries' files, whose share would depend on who else has them open."""
    lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss_Anon"))


def run(home):
    shutil.copytree(bundled("assets/mnist"), Path(home) / "MNIST/raw")  # so it only unpacks them
    for name in os.environ.get("NETWORKS", NAMES).split(","):
        theirs = peak("-c", SCRIPT.replace("55_000", str(IMAGES)), name, home)
        settings = "--epochs", 1, "--train-size", IMAGES
        ours = peak("-m", "mnist_app", "train", f"{networks.__file__}:{name}", *settings)
        yield name, f"{ours:.0f} MB against {theirs:.0f} MB, {ours / theirs:.2f}×"
