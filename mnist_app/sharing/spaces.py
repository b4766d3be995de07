"""The files of the two kinds of Hugging Face Space."""

import html
import json
import tomllib
from importlib import metadata
from pathlib import Path

from mnist_app.paths import PACKAGE, bundled
from mnist_app.runs import store
from mnist_app.sharing import onnx_model
from mnist_app.sharing.pytorch import fill, mnist_files

# To upgrade, change the version and give each file's new hash:
#     openssl dgst -sha384 -binary FILE | base64
RUNTIME_VERSION = "1.31.1"
RUNTIME_URL = f"https://cdn.jsdelivr.net/npm/onnxruntime-web@{RUNTIME_VERSION}/dist/"
RUNTIME_FILES = {
    "script": (
        "ort.wasm.min.js",
        "sha384-tNxIwEqSlcdvKtUte98AsccPbDKM958LBXB/+3BLS42TTihXHKTWgdqPqXI/lot8",
    ),
    "mjs": (
        "ort-wasm-simd-threaded.mjs",
        "sha384-L9olMNCg9w3FaNhr+m7EAeeiUpM5zy2Nlh6APnoogtFXjsL4ZZZRXlYhSVJc1r3j",
    ),
    "wasm": (
        "ort-wasm-simd-threaded.wasm",
        "sha384-bQJgW/bZhNOlc9KU45Zu0dyd0EFfNpkOZjfHyH/90dkZQSBBGkFTsAJaabSyYA4Z",
    ),
}
STATIC_FILES = [
    "pad/canvas.js",
    "pad/answer.js",
    "pad/pad.css",
    "pad/favicon.svg",
    "static/static.js",
    "static/static.css",
]
PACKAGE_SUFFIXES = (".py", ".js", ".css", ".html", ".svg", ".txt")
PROJECT = tomllib.loads(bundled("pyproject.toml").read_text("utf-8"))["project"]
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


def static_files(run_folder: Path) -> dict[str, bytes]:
    runtime = {
        kind: {"url": RUNTIME_URL + name, "integrity": integrity}
        for kind, (name, integrity) in RUNTIME_FILES.items()
    }
    script = runtime.pop("script")
    page = fill(
        "index.html",
        title=html.escape(run_folder.name),
        accuracy=f"{store.read(run_folder).test_accuracy:.2%}",
        pad=(PACKAGE / "web/pad/pad.html").read_text("utf-8"),
        script_url=script["url"],
        script_hash=script["integrity"],
        runtime=json.dumps(runtime),
    )
    return {
        "README.md": _readme(
            run_folder,
            short_description="Draw a digit, and a neural network reads it",
            sdk="static",
            app_file="index.html",
        ),
        "index.html": page,
        "model.onnx": onnx_model.stroke_reader(run_folder),
        **{Path(name).name: (PACKAGE / "web" / name).read_bytes() for name in STATIC_FILES},
    }


def gradio_files(run_folder: Path) -> dict[str, bytes]:
    """The app itself, its data, the shipped runs and the chosen one. Nothing else."""
    paths = {name: bundled(name) for name in ("LICENSE", "pyproject.toml")}
    paths |= {f"assets/mnist/{path.name}": path for path in mnist_files()}
    for path in sorted(PACKAGE.rglob("*")):
        inside = path.relative_to(PACKAGE)
        if path.suffix in PACKAGE_SUFFIXES and inside.parts[0] not in ("assets", "checkpoints"):
            paths[f"mnist_app/{inside.as_posix()}"] = path

    folders = {f"checkpoints/{name}": folder for name, folder in store.shipped().items()}
    if run_folder not in folders.values():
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
        "README.md": _readme(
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


def _readme(run_folder: Path, **settings: str) -> bytes:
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
