"""The `check` command. It imports little, since it is run after every edit."""

from argparse import Namespace
from collections.abc import Sequence

from mnist_app.cli.output import Output
from mnist_app.custom.checkup.examine import Checkup, Finding, blame
from mnist_app.custom.source.catalog import Model
from mnist_app.custom.source.script import SourceError
from mnist_app.data.classes import DIGITS
from mnist_app.errors import UserError
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits


def check(args: Namespace, output: Output) -> int:
    checkup = Checkup(_findings(args))
    fields = [{"level": f.level, **vars(f.place), "message": f.message} for f in checkup.findings]
    output(str(checkup), findings=fields)
    return int(bool(checkup.errors))


def typed_arguments(texts: Sequence[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if not all(equals for _, equals, _ in pairs):
        raise UserError("Write --arg as NAME=VALUE, such as --arg hidden_size=64.")
    return {name.strip(): value for name, _, value in pairs}


def _findings(args: Namespace) -> list[Finding]:
    try:
        blueprint = Model.named(args.model).blueprint(typed_arguments(args.arg))
    except SourceError as error:
        return [Finding("error", error.place, error.problem)]
    classes = len(DIGITS)
    if args.data:
        from mnist_app.custom.data import sources

        classes = len(sources.load(args.data).classes)
        blueprint = blueprint.for_classes(classes)
    try:
        return Job(tasks.check, blueprint, classes, Limits().parameters).run().findings
    except UserError as error:  # it hung, crashed or is too large
        return [blame(blueprint, str(error))]
