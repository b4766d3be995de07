"""The `export` and `share` commands. Each returns its exit status."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from mnist_app.cli.output import Output, warn
from mnist_app.errors import UserError
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.runs.shelf import Shelf


def export(args: Namespace, output: Output) -> int:
    files = _export(args, args.folder, args.format)
    output(
        f"Wrote {len(files)} files to {args.folder}. Its README.md says how to use them.",
        folder=str(args.folder),
        files=files,
    )
    return 0


def share(args: Namespace, output: Output) -> int:
    from mnist_app.sharing import hub

    Shelf().find(args.run)
    warn("Checking with Hugging Face…")
    static = None if args.format is None else args.format == "static"
    plan = hub.plan(args.space, static, args.private, args.overwrite)
    with tempfile.TemporaryDirectory() as folder:
        files = _export(args, Path(folder), "static" if plan.static else "space")
        warn(plan.describe(files, args.with_drawings))
        if not args.yes and not _confirmed():
            raise UserError("Nothing was uploaded. Answer y, or pass --yes.")
        warn("Uploading…")
        url = hub.publish(plan, Path(folder), files)
    output(url, url=url)
    return 0


def _export(args: Namespace, folder: Path, kind: str) -> list[str]:
    arguments = (Shelf().find(args.run), folder.absolute(), kind, args.with_drawings)
    return Job(tasks.export, *arguments, limits=Limits(patience=300)).run()


def _confirmed() -> bool:
    print("Upload? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
