"""`mnist-app import`: make a run of weights that were trained elsewhere."""

from argparse import Namespace

from mnist_app.adopting import their_data
from mnist_app.adopting.adopting import Import
from mnist_app.adopting.scaling import Scaling
from mnist_app.cli.checking import typed_arguments
from mnist_app.cli.output import Output, run_fields, show_notes
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.runs import store, wording
from mnist_app.runs.shelf import Shelf
from mnist_app.source.modules import model_named


def import_weights(args: Namespace, output: Output) -> int:
    model, shelf = model_named(args.model), Shelf()
    given = None if args.scaling is None else Scaling.checked(args.scaling.split(","))
    name = shelf.free_name(model.class_name) if args.name is None else args.name
    shelf.check_new_name(name)
    dataset = their_data.load(args.data or ["mnist"])
    request = Import(model, typed_arguments(args.arg), args.weights.absolute(), dataset, given)
    name = Job(tasks.import_weights, request, shelf, name, Limits().parameters).run()

    run = store.read(shelf.find(name))
    scaling = Scaling.of(run.wiring)
    reason = "as you said" if given else "which gave the lowest loss"
    lines = [
        f"Saved {name}: {wording.score(run)}.",
        f"Pixels are scaled to {scaling}, {reason}.",
    ]
    output("\n".join(lines), **run_fields(name, run), scaling=scaling)
    show_notes(run.notes)
    return 0
