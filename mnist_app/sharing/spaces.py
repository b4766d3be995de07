"""The files of a Gradio Space, and the README of any Space."""

import json
import tomllib
from importlib import metadata
from pathlib import Path

from mnist_app.paths import PACKAGE, bundled
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.sharing.pytorch import fill, mnist_files

PACKAGE_SUFFIXES = (".py", ".js", ".css", ".html", ".svg", ".txt")
PROJECT = tomllib.loads(bundled("pyproject.toml").read_text("utf-8"))["project"]
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


def files(run_folder: Path) -> dict[str, bytes]:
    """The app itself, its data, the shipped runs and the chosen one. Nothing else."""
    paths = {name: bundled(name) for name in ("LICENSE", "pyproject.toml")}
    paths |= {f"assets/mnist/{path.name}": path for path in mnist_files()}
    for path in sorted(PACKAGE.rglob("*")):
        inside = path.relative_to(PACKAGE)
        if path.suffix in PACKAGE_SUFFIXES and inside.parts[0] not in ("assets", "checkpoints"):
            paths[f"mnist_app/{inside.as_posix()}"] = path

    folders = {f"checkpoints/{name}": folder for name, folder in shipped().items()}
    if run_folder.name not in shipped():
        folders[f"home/runs/{run_folder.name}"] = run_folder
    for target, folder in folders.items():
        sources = [f"{store.SOURCE}/{path}" for path in store.blueprint_of(folder).files]
        paths |= {
            f"{target}/{name}": folder / name for name in [store.RECORD, store.WEIGHTS, *sources]
        }

    # The builder installs gradio itself, at `sdk_version`.
    needs = [need for need in PROJECT["dependencies"] if not need.startswith("gradio")]
    needs.insert(0, f"--extra-index-url {CPU_WHEELS}")
    return {
        "README.md": readme(
            run_folder,
            short_description=PROJECT["description"][:60],
            sdk="gradio",
            sdk_version=metadata.version("gradio"),
            python_version=PROJECT["requires-python"].removeprefix(">="),
            app_file="app.py",
        ),
        "app.py": fill("app.py", run=repr(run_folder.name)),
        "requirements.txt": "".join(f"{line}\n" for line in needs).encode(),
        **{name: path.read_bytes() for name, path in paths.items()},
    }


def readme(run_folder: Path, **settings: str) -> bytes:
    front = {
        "title": f"Draw a digit for {run_folder.name}",
        "emoji": "✏️",
        "license": PROJECT["license"].lower(),
        **settings,
    }
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in front.items()]
    run = store.read(run_folder)
    about = (
        f"Made with mnist-app. `{run.model}` scored {run.test_accuracy:.2%} on MNIST's test set."
    )
    return "\n".join(["---", *lines, "---", "", about, ""]).encode()
