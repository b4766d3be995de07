"""Start from another run's weights, with a last layer that fits the classes."""

from dataclasses import replace

from torch import nn

from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.record import Run

# Added to the source of a model that has no argument for its number of classes.
NEW_LAST_LAYER = '''

def {name}(**arguments):
    """{old} with a new last layer, for {count} classes."""
    from torch import nn

    model = {old}(**arguments)
    for name, layer in reversed(list(model.named_modules())):
        if isinstance(layer, nn.Linear) and layer.out_features == {before}:
            model.set_submodule(name, nn.Linear(layer.in_features, {count}))
            break
    return model
'''


def resized(blueprint: Blueprint, parent: Run, count: int) -> Blueprint:
    """The parent's model with `count` outputs."""
    before, old = len(parent.classes), blueprint.class_name
    changed = blueprint.for_classes(count, before)
    if count == before or changed != blueprint:
        return changed
    name, path = f"{old}_{count}", blueprint.main.replace(".", "/")
    file = f"{path}.py" if f"{path}.py" in blueprint.files else f"{path}/__init__.py"
    added = NEW_LAST_LAYER.format(name=name, old=old, before=before, count=count)
    files = {**blueprint.files, file: blueprint.files[file] + added}
    return replace(blueprint, class_name=name, files=files)


def inherit(module: nn.Module, parent: store.Snapshot, classes: tuple[str, ...]) -> set[str]:
    """Copy the parent's weights. In the last layer, each class that it knew keeps its row.

    Returns the keys of the tensors that still have random numbers in them.
    """
    theirs, ours, before = dict(parent.weights), module.state_dict(), parent.run.classes
    last: set[str] = set()
    if before != classes:
        outputs = [key for key, t in ours.items() if t.dim() > 1 and len(t) == len(classes)]
        last = {key for weight in outputs[-1:] for key in (weight, weight[:-6] + "bias")}
        for key in last & ours.keys() & theirs.keys():
            old, theirs[key] = theirs[key], ours[key].clone()
            if old.shape == (len(before), *ours[key].shape[1:]):
                for name in set(before) & set(classes):
                    theirs[key][classes.index(name)] = old[before.index(name)]
    fitting = {key: t for key, t in theirs.items() if key in ours and t.shape == ours[key].shape}
    module.load_state_dict(fitting, strict=False)
    return (ours.keys() - fitting.keys()) | (last if set(classes) - set(before) else set())
