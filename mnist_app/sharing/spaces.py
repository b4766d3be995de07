"""The files of a Gradio Space, and the README of any Space."""

import json
import re
import sys
import tomllib
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from mnist_app.data.classes import DIGITS
from mnist_app.paths import PACKAGE, bundled
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import source
from mnist_app.sharing.pytorch import mnist_files
from mnist_app.sharing.texts import render

PROJECT = tomllib.loads(bundled("pyproject.toml").read_text("utf-8"))["project"]
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


def files(run_folder: Path) -> dict[str, bytes]:
    """The app itself, its data, the shipped runs and the chosen one. Nothing else."""
    name = run_folder.name
    runs = {f"checkpoints/{name}": store.contents(folder) for name, folder in shipped().items()}
    chosen = store.contents(run_folder, with_drawings=True)  # this copy has them only if asked
    options = ["--public", "--publish", name]
    if chosen != runs.get(f"checkpoints/{name}"):
        runs[f"home/runs/{name}"] = chosen
        options += ["--trainable", name]
    if store.EXAMPLES in chosen:
        options.append("--with-drawings")
    return {
        "README.md": readme(
            run_folder,
            short_description="Draw for a neural network, and train your own",
            sdk="gradio",
            sdk_version=metadata.version("gradio"),
            # The source may need its syntax or its library, and is known to work on this one.
            python_version=f"{sys.version_info.major}.{sys.version_info.minor}",
            app_file="app.py",
        ),
        "app.py": render("spaces/app.py", run_folder, options=options),
        "requirements.txt": _requirements(run_folder).encode(),
        **{path: file.read_bytes() for path, file in _app().items()},
        **{f"{place}/{path}": data for place in runs for path, data in runs[place].items()},
    }


def readme(run_folder: Path, remarks: Sequence[str] = (), **settings: str) -> bytes:
    """`settings` go into the front matter, from which the Hub learns how to run the Space."""
    what = "a digit " if store.read(run_folder).classes == DIGITS else ""
    front = {
        "title": f"Draw {what}for {run_folder.name}",
        "emoji": "✏️",
        "license": PROJECT["license"].lower(),
        **settings,
    }
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in front.items()}
    return render("spaces/README.md", run_folder, front_matter=quoted, remarks=remarks, **settings)


def _app() -> dict[str, Path]:
    """Laid out as in a checkout. A wheel has some of these inside the package."""
    beside = ("LICENSE", "pyproject.toml", "assets", "checkpoints")
    paths = {name: bundled(name) for name in ("LICENSE", "pyproject.toml")}
    paths |= {f"assets/mnist/{path.name}": path for path in mnist_files()}
    for path in sorted(PACKAGE.rglob("*")):
        parts = path.relative_to(PACKAGE).parts
        is_litter = any(part.startswith(".") or part == "__pycache__" for part in parts)
        if path.is_file() and parts[0] not in beside and not is_litter:
            paths["/".join(["mnist_app", *parts])] = path
    return paths


def _requirements(run_folder: Path) -> str:
    """The app's, and whatever else the module imports."""
    needs = {re.split("[<>=]", need)[0]: need for need in PROJECT["dependencies"]}
    for package in sorted(source.packages(store.blueprint_of(run_folder).files)):
        needs.setdefault(package.lower().replace("_", "-"), package)
    del needs["gradio"]  # the builder installs it, at `sdk_version`
    needs.pop(PROJECT["name"], None)  # the Space has its own copy
    return "\n".join([f"--extra-index-url {CPU_WHEELS}", *needs.values(), ""])
