"""The `report` command. It returns its exit status."""

from argparse import Namespace

from mnist_app.cli.output import Output, show_notes
from mnist_app.figures.report import of_runs
from mnist_app.runs.shelf import Shelf


def report(args: Namespace, output: Output) -> int:
    made = of_runs([Shelf().find(name) for name in args.runs])
    files = made.save(args.folder)
    show_notes(made.notes)
    output(f"Wrote {len(files)} files to {args.folder}.", folder=str(args.folder), files=files)
    return 0
