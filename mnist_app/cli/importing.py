"""`mnist-app import`: make a run of weights that were trained elsewhere."""

from argparse import Namespace

from mnist_app.cli.checking import typed_arguments
from mnist_app.cli.output import Output, run_fields, warn
from mnist_app.custom.data import sources
from mnist_app.custom.scaling import Scaling, is_like_guessing
from mnist_app.custom.source.catalog import Model
from mnist_app.custom.weights.adopting import Import
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.runs import store, wording
from mnist_app.runs.shelf import Shelf

GUESSING = (
    "This is hardly better than guessing. The weights may be untrained, or trained on other data "
    "(see --data), or on pixels scaled in another way (see --scaling)."
)


def import_weights(args: Namespace, output: Output) -> int:
    model, shelf = Model.named(args.model), Shelf()
    given = None if args.scaling is None else Scaling.checked(args.scaling.split(","))
    name = shelf.free_name(model.class_name) if args.name is None else args.name
    shelf.check_new_name(name)
    dataset = sources.load(args.data or ["mnist"])
    request = Import(model, typed_arguments(args.arg), args.weights.absolute(), dataset, given)
    name = Job(tasks.import_weights, request, shelf, name, Limits().parameters).run(warn)

    run = store.read(shelf.find(name))
    scaling = Scaling.of(run.wiring)
    reason = "as you said" if given else "which gave the lowest validation loss"
    lines = [
        f"Saved {name}: {wording.score(run)}.",
        f"Pixels are scaled to {scaling}, {reason}.",
        *(f"note: {note}" for note in run.notes),
    ]
    output("\n".join(lines), **run_fields(name, run), scaling=scaling)
    if run.test_accuracy is not None and is_like_guessing(run.test_accuracy, len(run.classes)):
        warn(f"warning: {GUESSING}")
    return 0
