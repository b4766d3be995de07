"""Fashion-MNIST (Zalando Research, MIT licence), which is downloaded when it is first chosen."""

import functools
import gzip
import hashlib
import http.client
import os
import tempfile
import urllib.request
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from torch import Tensor

from mnist_app import paths
from mnist_app.data import idx
from mnist_app.errors import UserError

CLASSES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)
URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion"
# SHA-256 of each file once unpacked, since mirrors such as Debian's compress them afresh.
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": (
        "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"
    ),
    "train-labels-idx1-ubyte.gz": (
        "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"
    ),
    "t10k-images-idx3-ubyte.gz": (
        "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"
    ),
    "t10k-labels-idx1-ubyte.gz": (
        "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"
    ),
}
TOTAL_BYTES = 30_900_000
TIMEOUT = 20  # seconds without a byte


def folder() -> Path:
    return paths.home() / "fashion-mnist"


def present() -> bool:
    return all((folder() / name).is_file() for name in CHECKSUMS)


def load(part: idx.Part) -> tuple[Tensor, Tensor]:
    """Return (N, 1, 28, 28) images of bytes, and their (N,) labels. Never downloads."""
    if not present():
        raise UserError("Fashion-MNIST is not on this machine. Train on it once to download it.")
    try:
        return _cached(folder(), part)
    except Exception:  # damage shows as any of several errors
        raise UserError(f"Fashion-MNIST is damaged. Delete {folder()} and try again.") from None


_cached = functools.cache(idx.load)


def download(on_progress: Callable[[float], object] = lambda fraction: None) -> None:
    """Fetch all four files or none, unless they are here. `on_progress` may raise to give up."""
    if present():
        return
    url, received = os.environ.get("MNIST_APP_FASHION_URL", URL).rstrip("/"), 0
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder(), prefix=".downloading-") as draft:
            for name, checksum in CHECKSUMS.items():
                with Path(draft, name).open("wb") as file:
                    for chunk in _chunks(f"{url}/{name}"):
                        received += file.write(chunk)
                        if received > 2 * TOTAL_BYTES:
                            raise UserError(f"{url} sends far more than Fashion-MNIST holds.")
                        on_progress(min(received / TOTAL_BYTES, 1))
                if _checksum(Path(draft, name)) != checksum:
                    raise UserError(f"{url}/{name} arrived incomplete or altered. Try again.")
            for name in CHECKSUMS:
                Path(draft, name).replace(folder() / name)
    except OSError as error:
        raise UserError(f"Fashion-MNIST could not be saved: {error.strerror}.") from None


def _chunks(url: str) -> Iterator[bytes]:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT) as response:
            while chunk := response.read1(2**18):
                yield chunk
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(
            f"Fashion-MNIST could not be downloaded from {url}: {getattr(error, 'reason', error)}. "
            "Check your connection, or set MNIST_APP_FASHION_URL to a mirror."
        ) from None


def _checksum(path: Path) -> str | None:
    try:
        with gzip.open(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return None
