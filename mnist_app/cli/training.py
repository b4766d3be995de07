"""The `train` command."""

import importlib
import signal
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from mnist_app.cli.checking import typed_arguments
from mnist_app.cli.output import Output, run_fields, warn
from mnist_app.custom.checkup.examine import Checkup
from mnist_app.custom.data import sources
from mnist_app.custom.source.catalog import Model
from mnist_app.errors import UserError
from mnist_app.hosting import process
from mnist_app.hosting.training import STOPPED, Training, plan
from mnist_app.runs import store, wording
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.shelf import Shelf
from mnist_app.training.progress import Progress
from mnist_app.training.request import TrainRequest, from_run, from_scratch, values_to_try

tqdm.monitor_interval = 0  # its thread would be in the way of a fork


def train(args: Namespace, output: Output) -> int:
    series = plan(_requests(args), Shelf(), args.name)
    if process.START_METHOD == "fork":
        importlib.import_module("mnist_app.hosting.warm")

    def stop(*_: object) -> None:  # Ctrl-C keeps the model so far
        for training in series:
            training.job.stop(STOPPED)

    signal.signal(signal.SIGINT, stop)
    for training in series:
        if training.job.reason:
            break
        _run_with_bar(training)
        if training.saved:
            _print(training, output)
        if training.error:
            warn(f"mnist-app: {training.label}{': ' * bool(training.label)}{training.error}")
    return int(any(training.error for training in series))


def _requests(args: Namespace) -> dict[str, TrainRequest]:
    """One request, or one for each value of --vary, by label."""
    if bool(args.model) == bool(args.parent):
        raise UserError("Name a model, such as QuickNet, or else a run to start from with --from.")
    settings = {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None}
    arguments = typed_arguments(args.arg)
    if args.parent:
        parent = Shelf().find(args.parent)
        dataset = sources.load(args.data, store.dataset_of(parent))
    else:
        dataset = sources.load(args.data or ["mnist"])

    def request(settings: dict[str, str], arguments: dict[str, str]) -> TrainRequest:
        if not args.parent:
            blueprint = Model.named(args.model).blueprint(arguments)
            origin = {"model": Path(args.model).name}
            return replace(from_scratch(blueprint, dataset, settings, origin), device=args.device)
        if arguments:
            raise UserError(f"The model is {args.parent}'s, so {min(arguments)} cannot change.")
        return replace(from_run(parent, dataset, settings), device=args.device)

    if args.vary is None:
        return {"": request(settings, arguments)}
    name, equals, text = (part.strip() for part in args.vary.partition("="))
    if not equals:
        raise UserError("Write --vary as NAME=A,B,C, such as --vary lr=0.1,0.01.")
    setting = name.replace("-", "_")
    return {
        f"{name} = {value}": request(settings | {setting: value}, arguments)
        if setting in SETTINGS
        else request(settings, arguments | {name: value})
        for value in values_to_try(name, text)
    }


def _run_with_bar(training: Training) -> None:
    bars: dict[str, tqdm] = {}

    def show(news: Checkup | Progress) -> None:
        if isinstance(news, Checkup):
            for finding in [] if news.errors else news.findings:
                warn(f"{finding.level}: {finding}")
            return
        title = news.stage if news.stage == "Downloading" else f"{training.name} on {news.device}"
        if title not in bars:
            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            bars[title] = tqdm(desc=title, total=1, bar_format=layout, position=0)
        for point in news.curves.training[-1:]:
            bars[title].set_postfix_str(f"loss {point.loss:.3f}", refresh=False)
        bars[title].update(news.fraction - bars[title].n)

    training.run(show)
    for bar in bars.values():
        bar.close()


def _print(training: Training, output: Output) -> None:
    run = store.read(training.shelf.find(training.name))
    label = f" ({training.label})" if training.label else ""
    lines = [
        f"Saved {training.name}{label} after {run.train_seconds:.1f} s: {wording.score(run)}.",
        *([run.ending] if run.ending else []),
        *wording.changes(run),
        *(f"note: {note}" for note in run.notes),
        *(f"{diagnosis.kind}: {diagnosis.message}" for diagnosis in run.diagnoses),
    ]
    output("\n".join(lines), **run_fields(training.name, run))
