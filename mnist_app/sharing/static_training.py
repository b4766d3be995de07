"""What the static page's Train tab needs: models with their graphs, and MNIST."""

import base64
import functools
import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mnist_app.checkup import examine
from mnist_app.checkup.diagram import diagram
from mnist_app.data.classes import DIGITS
from mnist_app.data.dataset import BUILT_IN_SIZES, Dataset
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.blueprint import OBJECT_ARGUMENTS, Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.runs.record import Run
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import graphs
from mnist_app.training import figures, freezing
from mnist_app.training.defaults import default_recipe

SMALL_MODELS = ("QuickNet", "MyModule", "NeuralNetwork", "Convolutional")
IMAGES_PER_FILE = 5000  # which then has less than 1 MB
LEFT_OUT = {"styles": "generated handwriting styles", "augment": "augmentation"}


@dataclass(frozen=True)
class Part:
    """What the page is told about something, and the files that it may then fetch."""

    settings: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)


def models(run_folder: Path) -> list[Part]:
    """The run's own module first, then the small built-in ones."""
    own, blueprint = _model(run_folder), store.blueprint_of(run_folder)
    others = [shipped()[name] for name in SMALL_MODELS]
    return [own, *(_built_in(other) for other in others if store.blueprint_of(other) != blueprint)]


@functools.cache
def mnist() -> Part:
    """The app's three splits. Each file has some images, then their labels."""
    files: dict[str, bytes] = {}
    names = {}
    for name in BUILT_IN_SIZES:
        split, packed = getattr(Dataset(), name), {}
        for start in range(0, len(split), IMAGES_PER_FILE):
            rows = split[start : start + IMAGES_PER_FILE]
            data = rows.images.numpy().tobytes() + rows.labels.byte().numpy().tobytes()
            # Not `.gz`, which some hosts would unpack on the way.
            packed[f"mnist/{name}-{start:05}-{_fingerprint(data)}.bin"] = _compress(data)
        files |= packed
        names[name] = list(packed)
    return Part({"files": names, "sizes": BUILT_IN_SIZES, "imagesPerFile": IMAGES_PER_FILE}, files)


def limits() -> dict[str, dict[str, Any]]:
    """For each number that a visitor can set."""
    settings = SETTINGS | {
        "train_size": SETTINGS["train_size"]._replace(most=BUILT_IN_SIZES["train"])
    }
    return {
        name: settings[name]._asdict() | {"whole": Recipe.model_fields[name].annotation is int}
        for name in ("epochs", "lr", "train_size", "seed")
    }


def recipe_for(run: Run) -> tuple[Recipe, list[str]]:
    """The recipe for training the run's module on MNIST from the start, and how that differs."""
    recipe, notes = run.recipe, []
    if list(run.data) != ["mnist"]:
        notes.append("The shared run learnt from other data. Here its module learns MNIST alone.")
    if notes or run.parent or not recipe:
        recipe = default_recipe(run.origin.get("like") or run.origin.get("model", ""))
        notes.append("It starts from new weights, with mnist-app's usual recipe.")
    if left_out := [words for name, words in LEFT_OUT.items() if getattr(recipe, name)]:
        notes.append(
            f"This page leaves out the recipe's {' and '.join(left_out)}, so a run trained here "
            "may read drawings less well."
        )
    return recipe.model_copy(update=dict.fromkeys(LEFT_OUT, False)), notes


def download(blueprint: Blueprint, wiring: Wiring) -> dict[str, str]:
    """The source, ending in a call from which `mnist-app import` learns the arguments."""
    name, main = blueprint.class_name, f"{blueprint.main}.py"
    objects = {key: f"{OBJECT_ARGUMENTS}[{key!r}]" for key in blueprint.constructor().keywords}
    arguments = ", ".join(f"{k}={text}" for k, text in (objects | blueprint.arguments).items())
    text = f"{blueprint.files[main].rstrip()}\n\n\nnetwork = {name}({arguments})\n"
    file, data = main, text.encode()
    if len(blueprint.files) > 1:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for path, its_text in (blueprint.files | {main: text}).items():
                archive.writestr(zipfile.ZipInfo(path), its_text)
        file, data = f"{blueprint.main}.zip", buffer.getvalue()
    return {
        "file": file,
        "url": f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}",
        "model": f"{main}:{name}",
        "scaling": f"{wiring.mean},{wiring.std}",
    }


@functools.cache
def _built_in(run_folder: Path) -> Part:
    model = _model(run_folder)
    return replace(model, settings=model.settings | {"title": f"{run_folder.name} (built in)"})


def _model(run_folder: Path) -> Part:
    run = store.read(run_folder)
    blueprint = store.blueprint_of(run_folder).for_classes(len(DIGITS), len(run.classes))
    recipe, notes = recipe_for(run)
    main = f"{blueprint.main}.py"
    others = (f"# {path}\n{text}" for path, text in blueprint.files.items() if path != main)
    settings: dict[str, Any] = {
        "name": run.model,
        "title": run.model,
        "source": "\n\n".join([blueprint.files[main], *others]),
        "diagram": None,
        "recipe": recipe.model_dump(),
        "decays": {
            optimizer: recipe.changed(optimizer=optimizer).weight_decay
            for optimizer in SETTINGS["optimizer"].choices
        },
        "notes": notes,
        "problem": "",
    }
    try:
        if len(run.classes) != len(DIGITS) and (errors := examine.check(blueprint).errors):
            raise UserError(f"This module cannot learn MNIST's ten classes: {errors[0]}")
        module = blueprint.build()
        freezing.freeze(module, recipe.freeze)
        settings["diagram"] = diagram(module, run.wiring, len(DIGITS))
        trainable = graphs.trainable(blueprint, run.wiring, recipe, len(DIGITS))
    except UserError as error:
        problem = f"{error} The built-in models can still be trained."
        return Part(settings | {"notes": [], "problem": problem})

    # Named by its content, so that a browser never mixes one export's files with another's.
    folder = f"models/{_fingerprint(b''.join(trainable.files.values()))}/"
    layers = [step["name"] for step in settings["diagram"]["steps"] if step["parameters"]]
    settings |= {
        "folder": folder,
        "hashes": {name: _integrity(data) for name, data in trainable.files.items()},
        "manifest": trainable.manifest,
        "layer": figures.first_layer(module.state_dict(), layers, run.wiring.side, 1)["layer"],
        "download": download(blueprint, run.wiring),
    }
    return Part(settings, {folder + name: data for name, data in trainable.files.items()})


def _compress(data: bytes) -> bytes:
    """Images are mostly runs of black. Looking only for runs is as good, and thrice as quick."""
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return packer.compress(data) + packer.flush()


def _integrity(data: bytes) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(data).digest()).decode()}"


def _fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
