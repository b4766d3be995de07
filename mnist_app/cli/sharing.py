"""The `export` and `share` commands. Each returns its exit status."""

import sys
from argparse import Namespace

from mnist_app.cli.output import Output, warn
from mnist_app.errors import UserError
from mnist_app.hosting.uploads import Upload, export_in_a_job
from mnist_app.runs.shelf import Shelf
from mnist_app.sharing import hub


def export(args: Namespace, output: Output) -> int:
    files = export_in_a_job(
        Shelf().find(args.run), args.folder.absolute(), args.format, args.with_drawings
    )
    output(
        f"Wrote {len(files)} files to {args.folder}. Its README.md says how to use them.",
        folder=str(args.folder),
        files=files,
    )
    return 0


def share(args: Namespace, output: Output) -> int:
    folder = Shelf().find(args.run)
    warn("Checking with Hugging Face…")
    plan = hub.plan(args.space, args.format, args.private, args.overwrite)
    upload = Upload(folder, plan, args.with_drawings)
    warn(upload.description)
    if not args.yes and not _confirmed():
        raise UserError("Nothing was uploaded. Answer y, or pass --yes.")
    warn("Uploading…")
    url = upload.send()
    output(url, url=url)
    return 0


def _confirmed() -> bool:
    print("Upload? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
