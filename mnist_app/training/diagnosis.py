"""Say why a run went wrong, from its curves and the health of its layers."""

import math
from statistics import median

from mnist_app.findings import Finding
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import LayerHealth, Run

USUAL_RATES = {"sgd": 0.1, "momentum": 0.02, "adam": 0.003, "adamw": 0.003}
LEARNT = 0.9  # training accuracy from which odd layers are evidently doing no harm
BLOWN_UP = 10  # times the loss of guessing
VANISHED = 1000  # times smaller than the last layer's gradient
MOSTLY_IDLE = 0.75
HARDLY_MOVED = 0.15  # relative to the weights' size
OVERFIT_GAP = 0.05  # between training and validation accuracy
MIN_TO_JUDGE = 100  # validation images
MIN_STEPS = 20  # before which no model is expected to do better than guessing
ABOVE_CHANCE = 0.125  # of the way from guessing to getting all right


def diagnose(run: Run) -> list[Finding]:
    recipe = run.watched.recipe if run.watched else run.recipe
    if not recipe or not run.curves.training:
        return []
    if run.watched and run.watched.mistakes:  # they are the likelier cause of whatever else is odd
        return []
    # Each of these faults brings on those after it, so only the first is named.
    faults = (_identical_units, _vanishing, _idle_units, _rate_too_low, _at_chance, _overfitting)
    first = [found for fault in faults if (found := fault(run, recipe))][:1]
    blow_up = _diverged(run, recipe)
    if blow_up and not run.diverged:  # the loss came down again, but it may have killed units
        return [blow_up, *(found for found in first if found.kind == "dead-units")]
    return [blow_up] if blow_up else first


def _diverged(run: Run, recipe: Recipe) -> Finding | None:
    losses, guessing = [point.loss for point in run.curves.training], math.log(len(run.classes))
    blew_up = max(losses) > BLOWN_UP * max(guessing, losses[0]) and not _learnt(run)
    if not (run.diverged or blew_up):
        return None
    if len(losses) == 1:
        message = "The loss was already huge, or NaN, at the first step. Use smaller first weights."
        return Finding("diverged", message)
    rate = _lower_rate(recipe)
    moved = [layer for layer in run.health if layer.vitals]
    fastest = max(moved, key=lambda layer: layer.vitals[0].update, default=None)
    most = f", most of all in `{fastest.name}`" if fastest else ""
    return Finding(
        "diverged",
        f"The loss rose from {losses[0]:.3g} to {max(losses):,.0f}: each step throws the weights "
        f"too far{most}. Try a learning rate of {rate}.",
        settings={"lr": rate},
    )


def _identical_units(run: Run, recipe: Recipe) -> Finding | None:
    """The last layer may begin so, as each of its units has its own class to learn."""
    alike = [layer for layer in run.health[:-1] if layer.began_alike]
    stuck = [layer for layer in alike if layer.alike]
    if not stuck and (not alike or _learnt(run)):
        return None
    return Finding(
        "identical-units",
        f"All the units of `{(stuck or alike)[0].name}` began with the same weights"
        f"{', and still have them' if stuck else ''}. They get the same gradient, so together "
        "they learn no more than one. Start from random weights, as PyTorch's layers do if left "
        "alone.",
    )


def _vanishing(run: Run, recipe: Recipe) -> Finding | None:
    layers = [layer for layer in run.health if layer.vitals]
    if len(layers) < 3 or _learnt(run) or any(layer.vitals[0].idle == 1 for layer in layers):
        return None
    first, last = layers[0], layers[-1]
    if not first.vitals[0].gradient * VANISHED < last.vitals[0].gradient:
        return None
    squashed = any(layer.activation in ("sigmoid", "tanh") for layer in layers)
    return Finding(
        "vanishing-gradients",
        f"The gradient shrinks on its way back through {len(layers)} layers: at first it was "
        f"{last.vitals[0].gradient:.0e} in `{last.name}`, but {first.vitals[0].gradient:.0e} in "
        f"`{first.name}`, so the early layers hardly learn. Use fewer layers, add batch norm, or "
        f"use {'ReLU with ' if squashed else ''}Kaiming initialisation.",
    )


def _idle_units(run: Run, recipe: Recipe) -> Finding | None:
    def is_idle(layer: LayerHealth) -> bool:
        idle = layer.vitals[-1].idle if layer.vitals else 0
        return idle == 1 if _learnt(run) else idle >= MOSTLY_IDLE

    layer = next(filter(is_idle, run.health[:-1]), None)
    if not layer:
        return None
    share, is_relu = f"{layer.vitals[-1].idle:.0%}", "relu" in str(layer.activation)
    state = "never fire: their ReLU gives 0" if is_relu else f"saturate their {layer.activation}"
    evidence = (
        f"{share} of the units of `{layer.name}` {state} for every image, so they cannot learn."
    )
    if recipe.lr > 3 * USUAL_RATES.get(recipe.optimizer, 0):
        rate = _lower_rate(recipe)
        advice = f"Large steps push units there. Try a learning rate of {rate}."
        return Finding("dead-units", f"{evidence} {advice}", settings={"lr": rate})
    advice = "Leave its first weights and biases to PyTorch, or add batch norm after it."
    return Finding("dead-units", f"{evidence} {advice}")


def _rate_too_low(run: Run, recipe: Recipe) -> Finding | None:
    usual = USUAL_RATES.get(recipe.optimizer, 0)
    layer = max(run.health, key=lambda layer: layer.moved, default=None)
    if not usual or not layer or layer.moved > HARDLY_MOVED or recipe.lr > usual / 20:
        return None
    if _learnt(run) or run.stopped:
        return None
    return Finding(
        "rate-too-low",
        f"Hardly any weight moved: `{layer.name}` changed most, by {layer.moved * 100:.2g}% of "
        f"its size. Try a learning rate of {usual:g}.",
        settings={"lr": f"{usual:g}"},
    )


def _at_chance(run: Run, recipe: Recipe) -> Finding | None:
    """The cause is not known, but it must not pass in silence."""
    steps = run.curves.training[-1].epoch * math.ceil(recipe.train_size / recipe.batch_size)
    if (run.watched.steps if run.watched else steps) < MIN_STEPS:
        return None
    guessing = 1 / len(run.classes)
    hardly_better = guessing + ABOVE_CHANCE * (1 - guessing)
    seen, unseen = _training_accuracy(run), _held_out_accuracy(run)
    if seen < hardly_better:
        return Finding(
            "at-chance",
            f"It gets {seen:.0%} of its training images right, and guessing gets {guessing:.0%}. "
            "Check that the labels belong to the images, and that the loss is given the model's "
            "logits. Then train for longer, or try a learning rate ten times lower or higher.",
        )
    if _learnt(run) and unseen is not None and unseen < hardly_better:
        return Finding(
            "at-chance",
            f"It learns its training images, but gets {unseen:.0%} of the others right, and "
            f"guessing gets {guessing:.0%}. Check that both kinds are scaled alike, and that each "
            "label belongs to its image.",
        )
    return None


def _overfitting(run: Run, recipe: Recipe) -> Finding | None:
    seen, unseen = _training_accuracy(run), _held_out_accuracy(run)
    if unseen is None or seen < 0.95 or seen - unseen < OVERFIT_GAP:
        return None
    evidence = (
        f"It gets {seen:.0%} of its {recipe.train_size:,} training images right, but {unseen:.0%} "
        "of those that it has not seen: it has learnt them by heart. Give it more images"
    )
    if recipe.augment or not run.ink:
        return Finding("overfitting", f"{evidence}.")
    return Finding(
        "overfitting", f"{evidence}, or turn on augmentation.", settings={"augment": "true"}
    )


def _training_accuracy(run: Run) -> float:
    """Where it is not known, no fault is read into it."""
    return median(1 if p.accuracy is None else p.accuracy for p in run.curves.training[-5:])


def _held_out_accuracy(run: Run) -> float | None:
    """None if there were too few images to judge by."""
    if not run.watched:
        return run.validation_accuracy if run.validation_count >= MIN_TO_JUDGE else None
    points = run.curves.validation or run.curves.test
    return points[-1].accuracy if points and run.watched.validation_count >= MIN_TO_JUDGE else None


def _learnt(run: Run) -> bool:
    return _training_accuracy(run) >= (LEARNT if run.ink else LEARNT - 0.15)  # photos are harder


def _lower_rate(recipe: Recipe) -> str:
    return f"{min(recipe.lr / 10, USUAL_RATES.get(recipe.optimizer, 0.003)):g}"
