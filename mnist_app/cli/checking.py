"""The `check` command. It imports little, since it is run after every edit."""

from argparse import Namespace
from collections.abc import Sequence

from mnist_app.checkup.examine import Checkup, blame
from mnist_app.cli.output import Output
from mnist_app.data.classes import DIGITS
from mnist_app.errors import UserError
from mnist_app.findings import Finding
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.source.modules import model_named
from mnist_app.source.script import SourceError

FIELDS = ("kind", "level", "file", "line", "cell", "message")


def check(args: Namespace, output: Output) -> int:
    checkup = Checkup(_findings(args))
    fields = [{name: getattr(one, name) for name in FIELDS} for one in checkup.findings]
    output(str(checkup), findings=fields)
    return int(bool(checkup.errors))


def typed_arguments(texts: Sequence[str]) -> dict[str, str]:
    return named_texts(texts, "--arg", "hidden_size=64")


def named_texts(texts: Sequence[str], flag: str, example: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for name, equals, text in (text.partition("=") for text in texts):
        if not equals:
            raise UserError(f"Write {flag} as NAME=VALUE, such as {flag} {example}.")
        if name.strip() in named:
            raise UserError(f"{flag} {name.strip()} is given twice. Give it once.")
        named[name.strip()] = text
    return named


def _findings(args: Namespace) -> list[Finding]:
    try:
        blueprint = model_named(args.model).blueprint(typed_arguments(args.arg))
    except SourceError as error:
        return [Finding.at(error.place, "source", error.problem, "error")]
    classes = len(DIGITS)
    if args.data:
        from mnist_app.datafiles import sources

        classes = len(sources.load(args.data).classes)
    blueprint = blueprint.for_classes(classes)
    try:
        return Job(tasks.check, blueprint, classes, Limits().parameters).run().findings
    except UserError as error:  # it hung, crashed or is too large
        return [blame(blueprint, str(error))]
