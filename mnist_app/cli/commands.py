"""What each command but `serve` does. Each returns its exit status."""

import json
import signal
import sys
from argparse import Namespace
from dataclasses import dataclass
from typing import Any, TextIO

from tqdm import tqdm

from mnist_app.custom.checkup.examine import Checkup, Finding, blame
from mnist_app.custom.source.catalog import Model
from mnist_app.custom.source.script import SourceError
from mnist_app.errors import UserError
from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job, Limits
from mnist_app.reading import evaluation, files
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.recipe import Recipe, default_recipe
from mnist_app.runs.store import Shelf
from mnist_app.training.progress import Progress


@dataclass(frozen=True)
class Output:
    stream: TextIO
    as_json: bool

    def __call__(self, text: str, /, **fields: Any) -> None:
        print(json.dumps(fields) if self.as_json else text, file=self.stream, flush=True)


def warn(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def train(args: Namespace, output: Output) -> int:
    blueprint, shelf = _blueprint(args), Shelf()
    given = {key: getattr(args, key) for key in Recipe.model_fields}
    recipe = default_recipe(args.model).changed(**{k: v for k, v in given.items() if v is not None})
    name = shelf.free_name(blueprint.class_name) if args.name is None else args.name
    shelf.check_new_name(name)
    job = Job(tasks.train, blueprint, recipe, shelf, name, Limits().parameters)
    signal.signal(signal.SIGINT, lambda *_: job.stop.set())  # Ctrl-C keeps the model so far
    bar: tqdm[Any] | None = None

    def show(report: Checkup | Progress) -> None:
        nonlocal bar
        if isinstance(report, Checkup):
            for finding in [] if report.errors else report.findings:
                warn(f"warning: {finding}")
        elif report.curves.training:
            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            bar = bar or tqdm(desc=f"{name} on {report.device}", total=1, bar_format=layout)
            bar.set_postfix_str(f"loss {report.curves.training[-1].loss:.3f}", refresh=False)
            bar.update(report.fraction - bar.n)

    try:
        saved = job.run(show)
    finally:
        if bar is not None:
            bar.close()
    run = store.read(shelf.find(saved))
    output(
        f"{'Stopped early. ' if run.stopped else ''}Saved {saved}: "
        f"{run.test_accuracy:.2%} on MNIST's test set, trained in {run.train_seconds:.1f} s.",
        **_run_fields(saved, run),
    )
    return 0


def check(args: Namespace, output: Output) -> int:
    findings = _findings(args)
    output(
        "\n".join(f"{finding.level}: {finding}" for finding in findings) or "No problems found.",
        findings=[{"level": f.level, **vars(f.place), "message": f.message} for f in findings],
    )
    return int(any(finding.level == "error" for finding in findings))


def predict(args: Namespace, output: Output) -> int:
    model, status = store.load(Shelf().find(args.run)), 0
    for item in (item for path in args.files for item in files.read_file(path, model)):
        if item.reading is None:
            warn(f"{item.source}: {item.error}")
            status = 1
        else:
            text = item.reading.text or "no ink was found"
            doubt = " (not sure this is a digit)" if item.reading.unsure else ""
            output(f"{item.source}: {text}{doubt}", source=item.source, **item.reading.as_json())
    return status


def evaluate(args: Namespace, output: Output) -> int:
    model = store.load(Shelf().find(args.run))
    score = (
        evaluation.score_set(args.set, model, warn) if args.set else evaluation.score_mnist(model)
    )
    fields = score.as_json()
    parts = [f"{score.count:,} scored", f"{fields['unsure']:.2%} unsure"]
    if score.labelled:
        parts.insert(1, f"{fields['accuracy']:.2%} right")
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
        line = f"{name:{width}}  test {run.test_accuracy:7.2%}  {run.model}: {run.recipe.summary()}"
        output(line, **_run_fields(name, run))
    for problem in bad.values():
        warn(problem)
    return 0


def _blueprint(args: Namespace) -> Blueprint:
    pairs = [text.partition("=") for text in args.arg]
    if not all(equals for _, equals, _ in pairs):
        raise UserError("Write --arg as NAME=VALUE, such as --arg hidden_size=64.")
    return Model.named(args.model).blueprint({name.strip(): value for name, _, value in pairs})


def _findings(args: Namespace) -> list[Finding]:
    try:
        blueprint = _blueprint(args)
    except SourceError as error:
        return [Finding("error", error.place, error.problem)]
    try:
        return Job(tasks.check, blueprint, Limits().parameters).run().findings
    except UserError as error:  # it hung, crashed or is too large
        return [blame(blueprint, str(error))]


def _run_fields(name: str, run: store.Run) -> dict[str, Any]:
    bulky = {"format", "curves", "report", "confusion", "mistakes"}
    return {"run": name, **run.model_dump(mode="json", exclude=bulky)}
