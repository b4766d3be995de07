"""The `export` and `share` commands. Each returns its exit status."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from mnist_app.cli.commands import Output, warn
from mnist_app.errors import UserError
from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job, Limits
from mnist_app.runs.store import Shelf


def export(args: Namespace, output: Output) -> int:
    files = _export(args.run, args.folder, args.format)
    output(f"Wrote {len(files)} files to {args.folder}.", folder=str(args.folder), files=files)
    return 0


def share(args: Namespace, output: Output) -> int:
    from mnist_app.sharing import hub

    Shelf().find(args.run)
    plan = hub.plan(args.space, args.format == "static", bool(args.private), args.overwrite)
    with tempfile.TemporaryDirectory() as folder:
        files = _export(args.run, Path(folder), args.format or "space")
        warn(plan.describe(files))
        if not args.yes and not _confirmed():
            raise UserError("Nothing was uploaded. Answer y, or pass --yes.")
        url = hub.publish(plan, Path(folder))
    output(url, url=url)
    return 0


def _export(run: str, folder: Path, kind: str) -> list[str]:
    arguments = (Shelf().find(run), folder.absolute(), kind)
    return Job(tasks.export, *arguments, limits=Limits(silence=300)).run()


def _confirmed() -> bool:
    print("Upload? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
