"""The files of a Gradio Space, and the README of any Space."""

import json
import re
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from mnist_app.data.classes import DIGITS
from mnist_app.runs import store
from mnist_app.sharing import notebook, package, source
from mnist_app.sharing.package import PROJECT
from mnist_app.sharing.plan import Plan
from mnist_app.sharing.texts import render

CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


def files(run_folder: Path, plan: Plan | None = None) -> dict[str, bytes]:
    """The app itself, its data, the shipped runs and the chosen one. Nothing else."""
    name = run_folder.name
    app = package.files()
    chosen = store.contents(run_folder, with_drawings=True)  # this copy has them only if asked
    options = ["--public", "--publish", name]
    shipped = app.get(f"checkpoints/{name}/{store.RECORD}")
    own = {}
    if not shipped or chosen != store.contents(shipped.parent):
        own = {f"home/runs/{name}/{path}": data for path, data in chosen.items()}
        options += ["--trainable", name]
    if store.EXAMPLES in chosen:
        options.append("--with-drawings")
    return {
        "README.md": readme(
            run_folder,
            plan,
            short_description="Draw for a neural network, and train your own",
            sdk="gradio",
            sdk_version=metadata.version("gradio"),
            # The source may need its syntax or its library, and is known to work on this one.
            python_version=f"{sys.version_info.major}.{sys.version_info.minor}",
            app_file="app.py",
        ),
        "app.py": render("spaces/app.py", run_folder, options=options),
        "requirements.txt": _requirements(run_folder).encode(),
        **{path: file.read_bytes() for path, file in app.items()},
        **own,
    }


def readme(
    run_folder: Path, plan: Plan | None, remarks: Sequence[str] = (), **settings: str
) -> bytes:
    """`settings` go into the front matter, from which the Hub learns how to run the Space."""
    what = "a digit " if store.read(run_folder).classes == DIGITS else ""
    front = {
        "title": f"Draw {what}for {run_folder.name}",
        "emoji": "✏️",
        "license": PROJECT["license"].lower(),
        **settings,
    }
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in front.items()}
    values = {"front_matter": quoted, "remarks": remarks, "ways": notebook.ways(plan), "plan": plan}
    return render("spaces/README.md", run_folder, **values, **settings)


def _requirements(run_folder: Path) -> str:
    """The app's, and whatever else the module imports."""
    needs = {re.split("[<>=]", need)[0]: need for need in PROJECT["dependencies"]}
    for other in sorted(source.packages(store.blueprint_of(run_folder).files)):
        needs.setdefault(other.lower().replace("_", "-"), other)
    del needs["gradio"]  # the builder installs it, at `sdk_version`
    needs.pop(PROJECT["name"], None)  # the Space has its own copy
    return "\n".join([f"--extra-index-url {CPU_WHEELS}", *needs.values(), ""])
