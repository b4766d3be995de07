"""How much of this machine the app may use."""

import os
from pathlib import Path

import psutil
import torch

CGROUP = Path("/sys/fs/cgroup")


def cpu_count() -> int:
    """Usable cores. In a container, the host's count is too high: its quota is what matters."""
    limits: list[float] = [psutil.cpu_count(logical=False) or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    if cores := os.environ.get("CPU_CORES"):  # set on Hugging Face Spaces
        limits.append(float(cores))
    quota = _numbers("cpu.max") or _numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    if len(quota) == 2:
        limits.append(quota[0] / quota[1])
    return max(1, int(min(limits)))


def memory_bytes() -> int:
    quota = _numbers("memory.max") or _numbers("memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *quota])


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _numbers(*names: str) -> list[int]:
    """The numbers in some cgroup files. "max" and "-1" mean no limit, and are left out."""
    paths = [CGROUP / name for name in names if (CGROUP / name).exists()]
    return [int(word) for path in paths for word in path.read_text().split() if word.isdigit()]
