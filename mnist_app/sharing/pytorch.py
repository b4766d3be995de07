"""Plain PyTorch that does not need this package: a run as a project, or a training as a script."""

import ast
import itertools
import sys
from pathlib import Path
from typing import Any

from mnist_app.data.dataset import BUILT_IN, BUILT_IN_SIZES, Dataset
from mnist_app.errors import UserError
from mnist_app.paths import bundled
from mnist_app.runs import classifier, store
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS, Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.importer import parse
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing import source
from mnist_app.sharing.texts import TEMPLATES, render
from mnist_app.training import loop
from mnist_app.training.request import TrainRequest

OUR_MODULES = ("predict", "train", "wiring")
TORCHVISION_NAMES = {"mnist": "MNIST", "fashion": "FashionMNIST"}


def files(run_folder: Path) -> dict[str, bytes]:
    run, blueprint = store.read(run_folder), store.blueprint_of(run_folder)
    sources = {path: source.for_cpu(text) for path, text in blueprint.files.items()}
    main = _make_importable(sources, run.main)
    with_own = (run_folder / store.EXAMPLES).exists()
    dataset = Dataset(run.classes, run.data)
    values = training(blueprint, dataset, run.recipe or Recipe(), run.wiring, with_own) | {
        "main": main,
        "packages": sorted({"safetensors", "torchvision", *source.packages(sources)}),
        "lacks_own": store.has_own_data(run) and not with_own,
        "from_weights": bool(run.parent),
    }
    texts = ("predict.py", "train.py", "README.md")
    return {
        **{path: text.encode() for path, text in sources.items()},
        **{name: render(f"pytorch/{name}", run_folder, **values) for name in texts},
        "wiring.py": Path(classifier.__file__).read_bytes(),
        store.WEIGHTS: (run_folder / store.WEIGHTS).read_bytes(),
        **{path: file.read_bytes() for path, file in _data(run_folder).items()},
    }


def script(request: TrainRequest, wiring: Wiring) -> str:
    """The export's `train.py`, with the module's source in it. This executes none of that."""
    blueprint, dataset, recipe = request.blueprint, request.dataset, request.recipe
    path = main_path(blueprint)
    their_imports, text = _split_imports(source.for_cpu(blueprint.files[path]))
    if "." in blueprint.main:  # its relative imports work only from its own package
        their_imports, text = "", f"from {blueprint.main} import *"
    neighbours = [other for other in blueprint.files if other != path or "." in blueprint.main]
    differences = {
        f"Keep it beside these files of yours: {neighbours}.": neighbours,
        "It starts from random weights. The run's PyTorch export has its weights.": request.parent,
        "It lacks your own examples. The run's PyTorch export can have them.": dataset.own.labels,
        "It lacks the app's generated handwriting styles.": recipe.styles,
        "Its augmentation is torchvision's, which is simpler than the app's.": recipe.augment,
    }
    settings = {
        "train_size": min(recipe.train_size, len(dataset.built_in) * BUILT_IN_SIZES["train"]),
        "freeze_norm": recipe.freeze_norm and not request.parent,  # it would have learnt no means
        "freeze": () if request.parent else recipe.freeze,  # those layers would stay random
    }
    values = training(blueprint, dataset, recipe.model_copy(update=settings), wiring) | {
        "their_imports": their_imports,
        "source": text or "\n",
        "notes": [note for note, applies in differences.items() if applies],
    }
    return TEMPLATES.get_template("pytorch/train.py.jinja").render(values)


def training(
    blueprint: Blueprint, dataset: Dataset, recipe: Recipe, wiring: Wiring, with_own: bool = False
) -> dict[str, Any]:
    """What the templates of `train.py` and the notebook need."""
    imports = [blueprint.class_name]
    arguments = [f"{name}={value}" for name, value in blueprint.arguments.items()]
    if f"\n{OBJECT_ARGUMENTS} = " in blueprint.files[main_path(blueprint)]:
        imports.append(OBJECT_ARGUMENTS)
        arguments.append(f"**{OBJECT_ARGUMENTS}")
    built_in = {TORCHVISION_NAMES[name]: BUILT_IN[name].CLASSES for name in dataset.built_in}
    is_plain = [*map(tuple, built_in.values())] == [dataset.classes] and not with_own
    return {
        "model": blueprint.class_name,
        "net": "model",  # the variable
        "imports": ", ".join(imports),
        "constructor": f"{blueprint.class_name}({', '.join(arguments)})",
        "on_cpu": any(source.for_cpu(text) != text for text in blueprint.files.values()),
        "recipe": recipe,
        "betas": loop.BETAS,
        "momentum": loop.MOMENTUM,
        "wiring": wiring,
        "classes": dataset.classes,
        "built_in": built_in,
        "built_in_size": BUILT_IN_SIZES["train"],
        "with_own": with_own,
        "plain": is_plain and recipe.train_size <= BUILT_IN_SIZES["train"],  # as in any tutorial
        "can_train": with_own or set(dataset.classes) <= set().union(*built_in.values()),
        "from_weights": False,
        "source": "",
        "their_imports": "",
    }


def main_path(blueprint: Blueprint) -> str:
    return blueprint.main.replace(".", "/") + ".py"


def _split_imports(text: str) -> tuple[str, str]:
    """A file's opening imports, with its docstring, and the rest."""
    kinds = (ast.Import, ast.ImportFrom, ast.Expr)
    opening = itertools.takewhile(lambda node: isinstance(node, kinds), parse(text).body)
    lines, end = text.split("\n"), max((node.end_lineno or 0 for node in opening), default=0)
    return "\n".join(lines[:end]), "\n".join(lines[end:]).strip("\n")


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


def mnist_files() -> list[Path]:
    folder = bundled("assets/mnist")
    return [*sorted(folder.glob("*-ubyte.gz")), folder / "README.md"]
