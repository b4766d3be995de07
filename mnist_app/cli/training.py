"""The `train` command."""

import importlib
import signal
from argparse import Namespace

from tqdm import tqdm

from mnist_app.checkup.examine import Checkup
from mnist_app.cli.checking import named_texts, typed_arguments
from mnist_app.cli.output import Output, run_fields, show_notes, warn
from mnist_app.errors import UserError
from mnist_app.hosting import process
from mnist_app.hosting.child import on_closing
from mnist_app.hosting.training import STOPPED, Training, plan
from mnist_app.runs import store, wording
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.shelf import Shelf
from mnist_app.source.setup import Library, Setup, make_requests
from mnist_app.training.progress import Progress

tqdm.monitor_interval = 0  # its thread would be in the way of a fork


def train(args: Namespace, output: Output) -> int:
    series = plan(make_requests(_setup(args), Library(Shelf())), Shelf(), args.name)
    if process.START_METHOD == "fork":
        importlib.import_module("mnist_app.hosting.warm")

    def stop(*_: object) -> None:  # Ctrl-C keeps the model so far
        for training in series:
            training.job.stop(STOPPED)

    signal.signal(signal.SIGINT, stop)
    on_closing(stop)
    for training in series:
        if training.job.reason:
            break
        _run_with_bar(training)
        if training.saved:
            _print(training, output)
        if training.error:
            warn(f"mnist-app: {training.label}{': ' * bool(training.label)}{training.error}")
    if len(series) > 1 and not output.as_json:
        output(_table(series))
    return int(any(training.error for training in series))


def _setup(args: Namespace) -> Setup:
    if bool(args.model) == bool(args.parent):
        raise UserError("Name a model, such as QuickNet, or else a run to start from with --from.")
    values = {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None}
    values |= {f"arg.{name}": text for name, text in typed_arguments(args.arg).items()}
    vary = {}
    for name, text in named_texts(args.vary, "--vary", "lr=0.1,0.01").items():
        key = setting if (setting := name.replace("-", "_")) in SETTINGS else f"arg.{name}"
        if key in values or key in vary:
            raise UserError(f"{name} is both set and varied. Put all its values in one --vary.")
        vary[key] = text
    return Setup(args.model or "", tuple(args.data), args.parent or "", values, vary, args.device)


def _run_with_bar(training: Training) -> None:
    bars: dict[str, tqdm] = {}

    def show(news: Checkup | Progress) -> None:
        if isinstance(news, Checkup):
            for finding in [] if news.errors else news.findings:
                show_notes([finding], finding.level)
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
        *(f"{diagnosis.kind}: {diagnosis.message}" for diagnosis in run.diagnoses),
    ]
    output("\n".join(lines), **run_fields(training.name, run))
    show_notes(run.notes)


def _table(series: list[Training]) -> str:
    """The best comes first. Choosing by test accuracy would make that figure flattering."""
    saved = {one: store.read(one.shelf.find(one.name)) for one in series if one.saved}
    rows = [("Run", "Settings", "Validation", "Test")]
    for one in sorted(saved, key=lambda one: -(saved[one].validation_accuracy or 0)):
        scores = saved[one].validation_accuracy, saved[one].test_accuracy
        validation, test = ("none" if score is None else f"{score:.2%}" for score in scores)
        rows.append((one.name, one.label, validation, test))
    rows += [(one.name, one.label, "not trained", "") for one in series if not one.saved]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])
