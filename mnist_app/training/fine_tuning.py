"""Start from another run's weights, with a new last layer if the classes are new."""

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


def inherit(module: nn.Module, parent: store.Snapshot, classes: tuple[str, ...]) -> None:
    """Copy the parent's weights, but for those that stand for its classes if ours are others."""
    theirs, ours = parent.weights, module.state_dict()
    if parent.run.classes != classes:
        outputs = [key for key, t in ours.items() if t.dim() > 1 and len(t) == len(classes)]
        last = {key for weight in outputs[-1:] for key in (weight, weight[:-6] + "bias")}
        theirs = {key: t for key, t in theirs.items() if key not in last}
    fitting = {key: t for key, t in theirs.items() if key in ours and t.shape == ours[key].shape}
    module.load_state_dict(fitting, strict=False)
