"""Read the tensors in a weights file, without running anything that it names.

A pickle can call any function. PyTorch's `weights_only` loader calls only those it is given, and
we give it stand-ins that merely hold data: even a whole pickled model stays a tree of tensors.
"""

import contextlib
import io
import pickle
import pickletools
import re
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from mnist_app.errors import UserError

State = dict[str, Tensor]

MAX_BYTES = 4 * 10**9
DEEPEST = 4  # dictionaries within dictionaries
SAVE_PROPERLY = 'Save just the weights: `torch.save(model.state_dict(), "weights.pt")`.'

# Layers, and the records that checkpoints keep beside their weights.
RECORDS = re.compile(
    r"torch\.(nn|optim|_C\._nn)\..+|torch\.(relu|tanh|sigmoid)|argparse\.Namespace"
    r"|types\.SimpleNamespace|collections\.defaultdict|builtins\.(dict|list|int|float)"
    r"|(pytorch_)?lightning(_fabric)?\..+"
)
IGNORED = re.compile(
    r"numpy\.(dtype|ndarray|_?core\.multiarray\.(scalar|_reconstruct))|pathlib[\w.]*\.\w*Path"
    r"|datetime\.\w+|functools\.partial|torch\.torch_version\.TorchVersion"
)


class _Record:
    def __new__(cls, *arguments: object) -> Any:
        return OrderedDict()  # the loader can fill in both its items and its attributes


class _Ignored:
    def __init__(self, *arguments: object):
        pass

    def __setstate__(self, state: object) -> None:
        pass


def read(path: Path, own_names: Collection[str]) -> list[State]:
    """Each set of named tensors in the file. `own_names` are the learner's classes."""
    try:
        data = _bytes_of(path)
    except OSError as error:
        raise UserError(f"{path.name} cannot be read: {error.strerror}.") from None
    if data.startswith(b"version https://git-lfs"):
        raise UserError(f"{path.name} is only a Git LFS pointer. Fetch it with `git lfs pull`.")
    try:
        is_safetensors = data[8:9] == b"{"
        saved = safetensors.torch.load(data) if is_safetensors else _unpickle(data, own_names)
        states = [state for state in _states(saved, DEEPEST) if state]
    except Exception as error:  # a damaged file can fail in any way
        raise UserError(f"{path.name} {_problem(data, error)}. {SAVE_PROPERLY}") from None
    if not states:
        raise UserError(f"{path.name} holds no named weights. {SAVE_PROPERLY}")
    return states


def _bytes_of(path: Path) -> bytes:
    """`torch.save` writes a zip file, and some browsers and data sites unpack it into a folder."""
    folder, files = None, [path]
    if path.is_dir():
        pickles = [*path.glob("data.pkl"), *path.glob("*/data.pkl")]
        if len(pickles) != 1:
            raise UserError(f"{path.name} is a folder. Name the file of weights that is in it.")
        folder = pickles[0].parent
        files = [file for file in folder.rglob("*") if file.is_file()]
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise UserError(f"{path.name} is larger than {MAX_BYTES // 10**9} GB.")
    if folder is None:
        return path.read_bytes()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for file in files:
            archive.writestr(f"archive/{file.relative_to(folder).as_posix()}", file.read_bytes())
    return packed.getvalue()


def _problem(data: bytes, error: Exception) -> str:
    refused = re.search(r"GLOBAL (\S+)", str(error))
    if isinstance(error, pickle.UnpicklingError) and refused:
        return f"names `{refused[1]}`, and loading that could run any code"
    if "not in the zipfile format" in str(error) and data[:2] == b"\x80\x02":
        return (
            "is in the format from before PyTorch 1.6, which this PyTorch no longer reads safely. "
            "Open it with PyTorch 2.14 or older, and save it again"
        )
    with contextlib.suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {Path(name).name: name for name in archive.namelist()}
        if "constants.pkl" in members:
            return "is a TorchScript archive, which holds code"
        data = archive.open(members["data.pkl"]).read(2)
    if data[:2] in (b"\x80\x04", b"\x80\x05"):
        return (
            f"was written in pickle protocol {data[1]}, by `pickle.dump` or with "
            "`pickle_protocol=`, and PyTorch's safe loader cannot read that"
        )
    return "is damaged, or is not a file of PyTorch weights"


def _unpickle(data: bytes, own_names: Collection[str]) -> Any:
    if zipfile.is_zipfile(io.BytesIO(data)) and data.startswith(b"PK"):
        names = torch.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(data))
    else:
        data, names = _modernised(data)
    stand_ins: list[Any] = [(_Ignored, name) for name in names if IGNORED.fullmatch(name)]
    for name in names:
        if RECORDS.fullmatch(name) or name.rpartition(".")[2] in own_names:
            stand_ins.append((_Record, name))
    with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
        return torch.load(io.BytesIO(data), "cpu", weights_only=True, encoding="latin1")


def _modernised(data: bytes) -> tuple[bytes, list[str]]:
    """A file from before PyTorch 1.6, and the names in it.

    That format wraps each module class in a tuple with its source code, which the safe loader
    does not know. Only the class is kept.
    """
    stream = io.BytesIO(data)
    for _ in range(3):  # a magic number, a version, and facts about the machine
        list(pickletools.genops(stream))
    steps = [(op.name, argument, start or 0) for op, argument, start in pickletools.genops(stream)]
    names, words, kept = [], [], []
    position, mark, last_class = steps[1][2], 0, 0

    def between(first: int, end: int) -> bytes:
        return data[steps[first][2] : steps[end][2]]

    for index, (name, argument, start) in enumerate(steps):
        if name == "MARK":
            mark = index
        elif name == "GLOBAL":
            names.append(str(argument).replace(" ", ".").replace("__builtin__", "builtins"))
            last_class = 0 if names[-1].endswith("Storage") else index
        elif name == "BINPERSID" and last_class > mark:
            kept += [data[position : steps[mark][2]], between(last_class, last_class + 2)]
            position = start + 1
            if "GET" not in steps[mark + 1][0]:  # the word "module", which later steps refer to
                words.append(between(mark + 1, last_class))
    return b"".join([data[: steps[1][2]], *words, *kept, data[position:]]), names


def _states(saved: Any, depth: int) -> Iterator[State]:
    if "_modules" in getattr(saved, "__dict__", {}):
        yield dict(_tensors_of(saved))
    elif isinstance(saved, dict):
        yield {k: v for k, v in saved.items() if isinstance(k, str) and isinstance(v, Tensor)}
    if depth and isinstance(saved, dict | list | tuple):
        for part in saved.values() if isinstance(saved, dict) else saved:
            yield from _states(part, depth - 1)


def _tensors_of(layer: Any, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    """What `state_dict` would give, if the pickled layer were a real one."""
    fields = vars(layer)
    unsaved = fields.get("_non_persistent_buffers_set", ())
    for name, tensor in (fields["_parameters"] | fields["_buffers"]).items():
        if isinstance(tensor, Tensor) and name not in unsaved:
            yield prefix + name, tensor
    for name, child in fields["_modules"].items():
        if child is not None:
            yield from _tensors_of(child, f"{prefix}{name}.")
