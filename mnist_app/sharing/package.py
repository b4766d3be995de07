"""This package's own files, and a wheel of them, so that an export can carry the app along.

The wheel is written here, as a build tool would need a network and the project's checkout.
"""

import base64
import hashlib
import io
import subprocess
import tomllib
import zipfile
from pathlib import Path

from mnist_app import paths

PROJECT = tomllib.loads(paths.bundled("pyproject.toml").read_text("utf-8"))["project"]
RELEASE = f"mnist_app-{PROJECT['version']}"
WHEEL = f"{RELEASE}-py3-none-any.whl"
BUNDLED = ("LICENSE", "pyproject.toml", "assets/mnist", "checkpoints")  # see `paths.bundled`
# Any file that this does not list is somebody's own. `rebuild files` writes it.
LIST = Path(__file__).with_name("files.txt")
PACKED = (".gz", ".xz", ".safetensors")  # compressing these takes time, and gains little


def files() -> dict[str, Path]:
    """By their paths in a checkout. A wheel has the bundled ones inside the package."""
    return {
        path: paths.bundled(path) if path.startswith(BUNDLED) else paths.PACKAGE.parent / path
        for path in LIST.read_text("utf-8").splitlines()
    }


def tracked() -> str:
    """What that list should be, in a clone."""
    command = ["git", "ls-files", "--", "mnist_app", *BUNDLED]
    return subprocess.check_output(command, cwd=paths.PACKAGE.parent, text=True)


def wheel() -> bytes:
    """The same bytes each time, so that sharing again need not upload it again."""
    contents = {
        f"mnist_app/{path.removeprefix('mnist_app/')}": file.read_bytes()
        for path, file in files().items()
    }
    contents |= {f"{RELEASE}.dist-info/{name}": text.encode() for name, text in _about().items()}
    record = f"{RELEASE}.dist-info/RECORD"
    rows = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in contents.items()]
    contents[record] = "".join([*rows, f"{record},,\n"]).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, data in contents.items():
            method = zipfile.ZIP_STORED if path.endswith(PACKED) else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(path), data, method, compresslevel=1)
    return buffer.getvalue()


def _about() -> dict[str, str]:
    """What pip reads. An installed copy's own also tells where it came from, so is not used."""
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {PROJECT['name']}",
        f"Version: {PROJECT['version']}",
        f"Summary: {PROJECT['description']}",
        f"License: {PROJECT['license']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {need}" for need in PROJECT["dependencies"]),
    ]
    commands = (f"{name} = {function}" for name, function in PROJECT["scripts"].items())
    return {
        "METADATA": "\n".join([*fields, ""]),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "\n".join(["[console_scripts]", *commands, ""]),
    }


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
