"""The owner's key. Only a browser that has it may send code."""

import contextlib
import secrets

from mnist_app import paths


def owners_key() -> str:
    """It is kept between starts, so that a page which was left open can go on saving."""
    file, fresh = paths.home() / "key", secrets.token_urlsafe(24)
    with contextlib.suppress(OSError):  # then it lasts until the server stops
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
        if kept := file.read_text().strip():
            return kept
        file.write_text(fresh)
    return fresh
