"""Where the app's own files and the user's runs and collections live."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent


def bundled(name: str) -> Path:
    """Find a shipped file or folder: inside the package in a wheel, beside it in a checkout."""
    inside = PACKAGE / name
    return inside if inside.exists() else PACKAGE.parent / name


def home() -> Path:
    folder = os.environ.get("MNIST_APP_HOME") or platformdirs.user_data_dir("mnist-app", False)
    return Path(folder).expanduser().absolute()
