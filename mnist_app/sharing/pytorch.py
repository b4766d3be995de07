"""Export a run as a small PyTorch project that does not need this package."""

import sys
from pathlib import Path

from torch import nn

from mnist_app.data.dataset import BUILT_IN, BUILT_IN_SIZES
from mnist_app.errors import UserError
from mnist_app.paths import bundled
from mnist_app.runs import classifier, store
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing import source
from mnist_app.sharing.texts import render
from mnist_app.training.loop import make_optimizer

OUR_MODULES = ("predict", "train", "wiring")
TORCHVISION_NAMES = {"mnist": "MNIST", "fashion": "FashionMNIST"}


def files(run_folder: Path) -> dict[str, bytes]:
    run, original = store.read(run_folder), store.blueprint_of(run_folder).files
    sources = {path: source.for_cpu(text) for path, text in original.items()}
    on_cpu = sources != original
    main = _make_importable(sources, run.main)

    imports, arguments = [run.model], [f"{name}={value}" for name, value in run.arguments.items()]
    if f"\n{OBJECT_ARGUMENTS} = " in sources[main.replace(".", "/") + ".py"]:
        imports.append(OBJECT_ARGUMENTS)
        arguments.append(f"**{OBJECT_ARGUMENTS}")

    data = _data(run_folder)
    with_own = (run_folder / store.EXAMPLES).exists()
    built_in = {TORCHVISION_NAMES[s]: BUILT_IN[s].CLASSES for s in run.data if s in BUILT_IN}
    recipe = run.recipe or Recipe()
    values = {
        "main": main,
        "imports": ", ".join(imports),
        "constructor": f"{run.model}({', '.join(arguments)})",
        "packages": sorted({"safetensors", "torchvision", *source.packages(sources)}),
        "on_cpu": on_cpu,
        "recipe": recipe,
        "optimizer": _optimizer_call(recipe),
        "built_in": built_in,
        "built_in_size": BUILT_IN_SIZES["train"],
        "with_own": with_own,
        "lacks_own": store.has_own_data(run) and not with_own,
        "can_train": with_own or set(run.classes) <= set().union(*built_in.values()),
    }
    texts = ("predict.py", "train.py", "README.md")
    return {
        **{path: text.encode() for path, text in sources.items()},
        **{name: render(f"pytorch/{name}", run_folder, **values) for name in texts},
        "wiring.py": Path(classifier.__file__).read_bytes(),
        store.WEIGHTS: (run_folder / store.WEIGHTS).read_bytes(),
        **{path: file.read_bytes() for path, file in data.items()},
    }


def _make_importable(sources: dict[str, str], main: str) -> str:
    """Rename the main file if a script could not import it, and return its module's name."""
    taken = {*OUR_MODULES, "safetensors", "torch", "torchvision", *sys.stdlib_module_names}
    if main in taken:
        sources[f"my_{main}.py"], main = sources.pop(f"{main}.py"), f"my_{main}"
    if clashes := [name for name in OUR_MODULES if f"{name}.py" in sources]:
        raise UserError(
            f"The module imports a {clashes[0]}.py, as the export's own file is named. Rename it."
        )
    return main


def _data(run_folder: Path) -> dict[str, Path]:
    data = {}
    if "mnist" in store.read(run_folder).data:  # torchvision looks here, and downloads nothing
        data = {f"data/MNIST/raw/{path.name}": path for path in mnist_files()}
    if (run_folder / store.EXAMPLES).exists():
        data[f"data/{store.EXAMPLES}"] = run_folder / store.EXAMPLES
    return data


def _optimizer_call(recipe: Recipe) -> str:
    """Source text for the very optimiser that the app's loop chooses."""
    chosen = make_optimizer(nn.Linear(1, 1), recipe)
    names = ("momentum", "betas", "weight_decay")
    settings = [f"{name}={chosen.defaults[name]}" for name in names if name in chosen.defaults]
    return f"{type(chosen).__name__}(model.parameters(), LEARNING_RATE, {', '.join(settings)})"


def mnist_files() -> list[Path]:
    folder = bundled("assets/mnist")
    return [*sorted(folder.glob("*-ubyte.gz")), folder / "README.md"]
