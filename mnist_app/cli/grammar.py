"""The command line's grammar. It imports no torch, so `--help` and typing mistakes are instant."""

import argparse
import contextlib
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from mnist_app.cli.output import Output
from mnist_app.errors import UserError
from mnist_app.importing import import_for_good, leave
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.sharing.formats import FORMATS

MODEL_HELP = "a built-in class such as QuickNet, file.py:Name, or module:NAME from the editor"
DATA_HELP = "mnist, fashion, collection:NAME, a .jsonl or .csv file, or a folder per label"
# Between two operations, PyTorch's threads spin while they wait for one another. On a busy
# machine that keeps the awaited thread off its core, so let them sleep soon. PyTorch reads this
# when it is imported.
SHORT_SPIN = ("GOMP_SPINCOUNT", "1000")
MODULES = {  # in this package, where each command's function is
    "train": "training",
    "check": "checking",
    "import": "importing",
    "predict": "running",
    "evaluate": "running",
    "runs": "running",
    "report": "reporting",
    "export": "sharing",
    "share": "sharing",
}
FUNCTIONS = {"import": "import_weights"}  # the others are named as their commands


class Once(argparse.Action):
    """Stores a flag's value. argparse would keep the last of two in silence."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if self in parser.given:
            parser.error(f"{self.option_strings[0]} is given twice. Give it once.")
        parser.given.add(self)
        is_switch = self.nargs == 0 and flag
        setattr(namespace, self.dest, not str(flag).startswith("--no-") if is_switch else value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any):
        super().__init__(**options, allow_abbrev=False)  # or `--freeze-n` would be a flag
        self.given: set[argparse.Action] = set()
        self.register("action", None, Once)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")  # one line, without the usage


def make_parser() -> Parser:
    parser = Parser(
        prog="mnist-app",
        description="Train a PyTorch module on MNIST, then draw digits for it. "
        "Without a command, it serves the page.",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + "."
        )
        if name != "serve":
            sub.add_argument("--json", action="store_true", help="print JSON lines only")
        if name in ("train", "check", "import"):
            optional = "?" if name == "train" else None
            sub.add_argument("model", metavar="MODEL", nargs=optional, help=MODEL_HELP)
            sub.add_argument("--data", action="append", default=[], metavar="SET", help=DATA_HELP)
            sub.add_argument(
                "--arg", action="append", default=[], metavar="K=V", help="a constructor argument"
            )
        if name in ("predict", "evaluate"):
            sub.add_argument("--run", default="DigitNet", help="the run to use (default: DigitNet)")
        if name in ("export", "share"):
            sub.add_argument("run", metavar="RUN", help="a run's name")
            sub.add_argument(
                "--with-drawings", action="store_true", help="include your own training examples"
            )
        return sub

    serve = command("serve", "open the page")
    serve.add_argument("files", nargs="*", type=Path, metavar="FILE.py", help="your own modules")
    serve.add_argument("--host", help="default: 127.0.0.1; any other turns public mode on")
    serve.add_argument("--port", type=int, help="default: the first free one from 7860")
    serve.add_argument("--share", action="store_true", help="get a temporary public link")
    serve.add_argument("--public", action="store_true", help="public mode, behind a reverse proxy")
    serve.add_argument(
        "--publish", action="append", default=[], metavar="RUN", help="show visitors this run"
    )
    serve.add_argument(
        "--trainable", action="append", default=[], metavar="RUN", help="offer its module in Train"
    )
    serve.add_argument(
        "--data", action="append", default=[], type=Path, metavar="SET", help="offer it in Train"
    )
    serve.add_argument(
        "--with-drawings", action="store_true", help="show published runs' own examples too"
    )

    serve.add_argument("--hand-in", type=Path, metavar="FOLDER", help="keep students' runs here")

    train = command("train", "train a model and save the run")
    train.add_argument("--name", help="the run's name (default: the class and a number)")
    train.add_argument("--from", dest="parent", metavar="RUN", help="fine-tune it; give no MODEL")
    train.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="NAME=A,B,C",
        help="train once for each value; repeat it for a grid",
    )
    train.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    recipe = train.add_argument_group("recipe", "The defaults depend on the model and the data.")
    for name, setting in SETTINGS.items():
        flag = "--" + name.replace("_", "-")
        if Recipe.model_fields[name].annotation is bool:
            recipe.add_argument(flag, "--no" + flag[1:], nargs=0, help=setting.title)
        elif name == "freeze":
            recipe.add_argument(flag, metavar="LAYER,...", help="layers that do not learn")
        elif setting.choices:
            recipe.add_argument(flag, type=str.lower, choices=setting.choices, help=setting.title)
        else:
            recipe.add_argument(flag, metavar="N", help=setting.title)

    importing = command("import", "make a run of weights that were trained elsewhere")
    importing.add_argument("weights", type=Path, metavar="WEIGHTS", help=".pt, .ckpt or the like")
    importing.add_argument("--name", help="the run's name (default: the class and a number)")
    importing.add_argument(
        "--scaling", metavar="MEAN,STD", help="of pixels in 0..1 (default: found by trying)"
    )

    watch = command("watch", "run your own training script, check its loop, and save the run")
    watch.add_argument(
        "script",
        metavar="SCRIPT",
        help="a .py file or a .ipynb notebook; its own arguments go after --",
    )
    watch.add_argument("--name", help="the run's name (default: the class and a number)")

    predict = command("predict", "read the digits in pictures and stroke files")
    predict.add_argument("files", nargs="+", type=Path, metavar="FILE")

    evaluate = command("evaluate", "score a run on labelled handwriting")
    evaluate.add_argument("set", nargs="?", metavar="SET", help=f"{DATA_HELP} (default: its own)")
    for flag, unit, meaning in [
        ("--shift", "PIXELS", "move each 28×28 image to the right"),
        ("--rotate", "DEGREES", "turn it clockwise"),
        ("--noise", "X", "add noise of this deviation, from 0 to 1"),
    ]:
        evaluate.add_argument(flag, type=float, default=0, metavar=unit, help=meaning)

    command("check", "look for mistakes in a module")
    command("runs", "list the saved runs").add_argument("--delete", metavar="RUN")

    report = command("report", "write the figures and tables of some runs as PNG and CSV files")
    report.add_argument("runs", nargs="+", metavar="RUN", help="a run's name")
    report.add_argument("folder", type=Path, metavar="DIR")

    export = command("export", "write a run to a folder, for use without this app")
    export.add_argument("folder", type=Path, metavar="DIR")
    formats = "; ".join(f"{kind}: {entry.summary}" for kind, entry in FORMATS.items())
    export.add_argument("--format", required=True, choices=FORMATS, help=formats)

    share = command("share", "publish a run on Hugging Face")
    share.add_argument("space", metavar="USER/NAME")
    kind, who = share.add_mutually_exclusive_group(), share.add_mutually_exclusive_group()
    for group, flag, field_name, value, meaning in [
        (
            kind,
            "--static",
            "format",
            "static",
            "a free page that draws and trains; a new Space's default",
        ),
        (kind, "--gradio", "format", "space", "the whole app, which needs a paid plan"),
        (kind, "--model", "format", "model", "a model repository, and no Space"),
        (who, "--private", "private", True, "only you can open it"),
        (who, "--public", "private", False, "anyone can open it; a new Space's default"),
    ]:
        group.add_argument(flag, action="store_const", dest=field_name, const=value, help=meaning)
    share.add_argument("--overwrite", action="store_true", help="replace one made elsewhere")
    share.add_argument("--yes", action="store_true", help="do not ask first")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "serve")
    end = words.index("--") if words[0] == "watch" and "--" in words else len(words)
    args = make_parser().parse_args(words[:end])
    try:
        if args.command == "watch":  # the script gets this process as `python` would give it
            watch = importlib.import_module("mnist_app.cli.watching").watch
            return watch(args, words[end + 1 :])

        os.environ.setdefault(*SHORT_SPIN)
        if args.command == "serve":
            serve = import_for_good("mnist_app.ui.launch").serve
            serve(**{key: value for key, value in vars(args).items() if key != "command"})
            return 0

        module = import_for_good(f"mnist_app.cli.{MODULES[args.command]}")
        if argv is None and MODULES[args.command] != "running":  # nothing else is in this process
            importlib.import_module("mnist_app.hosting.process").fork_from_here()
        output = Output(sys.stdout, args.json)
        with contextlib.redirect_stdout(sys.stderr):  # a module's own prints are not our output
            status = getattr(module, FUNCTIONS.get(args.command, args.command))(args, output)
        return leave(status) if argv is None else status
    except UserError as error:
        print(f"mnist-app: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`
        return 141
