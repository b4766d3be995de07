"""Export a run as a small PyTorch project that does not need this package."""

from pathlib import Path
from string import Template

from mnist_app.errors import UserError
from mnist_app.paths import bundled
from mnist_app.runs import store
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS
from mnist_app.runs.classifier import Wiring

TEMPLATES = Path(__file__).parent / "templates"
OPTIMIZERS = {
    "sgd": "SGD(model.parameters(), lr=LEARNING_RATE)",
    "momentum": "SGD(model.parameters(), lr=LEARNING_RATE, momentum=0.9)",
    "adam": "Adam(model.parameters(), lr=LEARNING_RATE, betas=(0.9, 0.99))",
    "adamw": "AdamW(model.parameters(), lr=LEARNING_RATE, betas=(0.9, 0.99))",
}
SCHEDULES = {
    "constant": "return 1.0",
    "one-cycle": "return max(0, min(progress / 0.2, (1 - progress) / 0.8))  # up, then down",
}
AUGMENTATION = "transforms.RandomAffine(10, translate=(0.04, 0.04), scale=(0.9, 1.1), shear=10)"


def fill(template: str, **values: object) -> bytes:
    text = (TEMPLATES / f"{template}.txt").read_text("utf-8")
    return Template(text).substitute(values).encode()


def files(run_folder: Path) -> dict[str, bytes]:
    run, sources = store.read(run_folder), dict(store.blueprint_of(run_folder).files)
    main = f"my_{run.main}" if run.main in ("train", "predict") else run.main
    sources[f"{main}.py"] = sources.pop(f"{run.main}.py")
    for name in sources.keys() & {"train.py", "predict.py"}:
        raise UserError(
            f"The module imports a {name}, as the export's own file is named. Rename it."
        )

    imports, arguments = [run.model], [f"{name}={value}" for name, value in run.arguments.items()]
    if f"\n{OBJECT_ARGUMENTS} = " in sources[f"{main}.py"]:
        imports.append(OBJECT_ARGUMENTS)
        arguments.append(f"**{OBJECT_ARGUMENTS}")
    values = {
        **run.recipe.model_dump(),
        "model": run.model,
        "main": main,
        "import_line": f"from {main} import {', '.join(imports)}",
        "constructor": f"{run.model}({', '.join(arguments)})",
        "shape": ", ".join(map(str, run.input_shape)),
        "mean": Wiring().mean,
        "deviation": Wiring().deviation,
        "temperature": run.temperature,
        "threshold": run.threshold,
        "accuracy": f"{run.test_accuracy:.2%}",
        "optimizer": OPTIMIZERS[run.recipe.optimizer],
        "schedule": SCHEDULES[run.recipe.schedule],
        "augmentation": AUGMENTATION if run.recipe.augment else "",
    }
    return {
        **{path: text.encode() for path, text in sources.items()},
        **{name: fill(name, **values) for name in ("predict.py", "train.py", "README.md")},
        store.WEIGHTS: (run_folder / store.WEIGHTS).read_bytes(),
        # torchvision finds the archives here, and downloads nothing.
        **{f"data/MNIST/raw/{path.name}": path.read_bytes() for path in mnist_files()},
    }


def mnist_files() -> list[Path]:
    folder = bundled("assets/mnist")
    return [*sorted(folder.glob("*-ubyte.gz")), folder / "README.md"]
