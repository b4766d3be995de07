"""`mnist-app watch`: run a script or a notebook, and watch whatever it trains."""

import builtins
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from traceback import print_exception
from types import ModuleType
from typing import Any

from mnist_app.cli import notebooks
from mnist_app.cli.output import Output
from mnist_app.errors import UserError
from mnist_app.importing import for_good, import_for_optimizers


def watch(args: Namespace, arguments: list[str]) -> int:
    script, watches = Path(args.script).absolute(), []
    if not script.is_file():
        raise UserError(f"There is no script or notebook {args.script}.")
    run = notebooks.run if script.suffix.lower() == ".ipynb" else _run
    output = Output(sys.stdout, args.json)
    if args.json:  # whatever the script or its children print goes to standard error
        output = Output(os.fdopen(os.dup(1), "w"), as_json=True)
        os.dup2(2, 1)

    def start() -> None:
        from mnist_app.runs.shelf import Shelf
        from mnist_app.ui.watching import Watch

        if args.name is not None:
            Shelf().check_new_name(args.name)
        watches.append(stack.enter_context(Watch(None, args.name, not args.json, str(script))))

    status = 0
    try:
        with ExitStack() as stack:
            _once_torch_is_imported(start)
            main = sys.modules["__main__"] = ModuleType("__main__")
            sys.argv, sys.path[0] = [args.script, *arguments], str(script.resolve().parent)
            run(script, main)
    except UserError:
        raise
    except KeyboardInterrupt:
        status = 130
    except SystemExit as end:
        if not isinstance(end.code, int | None):
            print(end.code, file=sys.stderr)
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
    except Exception as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename in (__file__, notebooks.__file__):
            trace = trace.tb_next
        # Before 3.13, Python's own hook cannot show a line of a notebook's cell.
        hook: Any = print_exception if sys.excepthook is sys.__excepthook__ else sys.excepthook
        hook(type(error), error.with_traceback(trace), trace)
        status = 1

    if args.json and not watches:
        nothing = {"findings": [], "diagnoses": [], "notes": ["It never imported PyTorch."]}
        output("", run=None, test_accuracy=None, steps=0, **nothing)
    for result in watches[0].results if args.json and watches else []:
        findings = [vars(finding) for finding in result.findings]
        diagnoses = [vars(diagnosis) for diagnosis in result.diagnoses]
        notes = [*map(str, result.findings), *(d.message for d in result.diagnoses), *result.notes]
        output("", **vars(result) | {"findings": findings, "diagnoses": diagnoses, "notes": notes})
    return status


def _once_torch_is_imported(start: Callable[[], None]) -> None:
    """PyTorch reads settings such as OMP_NUM_THREADS on import, and a script may set them first."""
    original = builtins.__import__

    def importing(name: str, *args: Any, **kwargs: Any) -> ModuleType:
        if name.partition(".")[0] != "torch":
            return original(name, *args, **kwargs)
        builtins.__import__ = original
        is_ours = sys._getframe(1).f_globals.get("__name__", "").startswith("mnist_app.")
        with for_good():
            module = original(name, *args, **kwargs)
            if is_ours:
                builtins.__import__ = importing  # one of our modules is only half imported
            else:
                _get_ready()
                start()
        return module

    builtins.__import__ = importing


def _get_ready() -> None:
    """Nearly every script needs both, and they take less time together."""
    from mnist_app.data import mnist

    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.map(mnist.load, ("train", "test"))
        import_for_optimizers()


def _run(script: Path, main: ModuleType) -> None:
    main.__file__ = str(script)
    exec(compile(script.read_bytes(), str(script), "exec"), vars(main))
