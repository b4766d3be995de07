"""The commands that use saved runs: `predict`, `evaluate` and `runs`."""

import contextlib
from argparse import Namespace
from pathlib import Path

import torch

from mnist_app.adopting import their_data
from mnist_app.cli.output import Output, run_fields, warn
from mnist_app.data.classes import DIGITS
from mnist_app.data.dataset import BUILT_IN
from mnist_app.data.examples import NONE, Examples, twins
from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.reading import evaluation, files
from mnist_app.reading.distortion import Distortion
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import Predictor
from mnist_app.runs.shelf import Shelf


def predict(args: Namespace, output: Output) -> int:
    model, status = _load(args.run), 0
    doubt = " (not sure this is a digit)" if model.classes == DIGITS else " (not sure)"
    for item in (item for path in args.files for item in files.read_file(path, model)):
        if item.reading is None:
            warn(f"{item.source}: {item.error}")
            status = 1
        else:
            text = (item.reading.text or "nothing was read") + doubt * item.reading.unsure
            output(f"{item.source}: {text}", source=item.source, **item.reading.as_json())
    return status


def evaluate(args: Namespace, output: Output) -> int:
    distortion = Distortion(args.shift, args.rotate, args.noise)
    model = evaluation.distorted(_load(args.run), distortion)
    score = _score(args.set, Shelf().find(args.run), model)
    fields = score.as_json()
    parts = [
        f"{score.count:,} scored",
        f"{fields['accuracy']:.2%} right",
        f"{fields['unsure']:.2%} unsure",
        f"{fields['sure_and_wrong']:.2%} sure and wrong",
    ]
    if score.labelled:
        parts.append(f"calibration error {fields['calibration_error']:.2%}")
    if score.unreadable:
        parts.append(f"{score.unreadable:,} unreadable and left out")
    if score.learnt:
        parts.append(f"{score.learnt:,} left out as the run has learnt from them")
    output(", ".join(parts), **fields)
    return int(score.unreadable > 0)


def runs(args: Namespace, output: Output) -> int:
    if args.delete is not None:
        Shelf().delete(args.delete)
    good, bad = Shelf().read_all()
    width = max(map(len, good), default=0)
    for name, run in good.items():
        score = "none" if run.test_accuracy is None else f"{run.test_accuracy:.2%}"
        about = f"{run.model} on {wording.data(run)}: {wording.training(run)}"
        output(f"{name:{width}}  test {score:>7}  {about}", **run_fields(name, run))
    for problem in bad.values():
        warn(problem)
    return 0


def _load(name: str) -> Predictor:
    model = store.load(Shelf().find(name))
    if model.warning:
        warn(f"warning: {model.warning}")
    return model


def _score(name: str | None, folder: Path, model: Predictor) -> evaluation.Score:
    """Never on images that the run is known to have learnt from."""
    if name is None or name in BUILT_IN:
        if not store.read(folder).can_be_tested:
            raise UserError(f"{evaluation.no_test_set(folder)} Name a set of other examples.")
        dataset = sources.load([name]) if name else store.dataset_of(folder)
        dataset.fetch()
        labels = [dataset.classes[label] for label in dataset.test.labels.tolist()]
        examples = Examples(dataset.test.images, labels, ["test"] * len(labels))
    elif (path := sources.path_of(name)).suffix.lower() == ".csv":
        examples = sources.read(path)
    elif not (examples := _if_partly_learnt(path, folder)).labels:
        return evaluation.score_set(path, model, warn)
    learnt = evaluation.learnt_among(examples.images, folder)
    return evaluation.score_unlearnt(examples, learnt, model)


def _if_partly_learnt(path: Path, folder: Path) -> Examples:
    """Drawings or pictures as training reads them, which is how they can be recognised."""
    run, examples = store.read(folder), NONE
    if not store.has_own_data(run):
        return NONE
    with contextlib.suppress(UserError):  # it may hold what cannot be trained on, such as numbers
        examples = sources.read(path)
    is_recognised = (twins(examples.images, store.dataset_of(folder).own.images) >= 0).any()
    if their_data.title_of(path) in run.data and not is_recognised and examples.labels:
        raise UserError(
            f"{folder.name} has learnt from {path.name}, and it is not known from which examples. "
            "Leave out the set to score those that were held back, or name another."
        )
    if "test" in examples.splits:
        examples = examples.where(torch.tensor([split == "test" for split in examples.splits]))
    return examples if evaluation.learnt_among(examples.images, folder).any() else NONE
