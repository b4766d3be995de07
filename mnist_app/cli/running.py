"""The commands that use saved runs: `predict`, `evaluate` and `runs`."""

from argparse import Namespace

from mnist_app.cli.output import Output, run_fields, warn
from mnist_app.data.classes import DIGITS
from mnist_app.data.dataset import BUILT_IN
from mnist_app.datafiles import sources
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
    score = _score(args.set, args.run, evaluation.distorted(_load(args.run), distortion))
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


def _score(name: str | None, run: str, model: Predictor) -> evaluation.Score:
    if name is None or name in BUILT_IN:
        dataset = sources.load([name]) if name else store.dataset_of(Shelf().find(run))
        dataset.fetch()
        return evaluation.score_split(dataset.test, dataset.classes, model)
    path = sources.path_of(name)
    if path.suffix.lower() != ".csv":
        return evaluation.score_set(path, model, warn)
    examples = sources.read(path)
    return evaluation.score_images(examples.images, examples.labels, model)
