"""A run in words, for the page and the command line alike."""

from mnist_app.runs.record import Run

TITLES = {"mnist": "MNIST", "fashion": "Fashion-MNIST"}
FEW = 100  # test images


def data_title(name: str) -> str:
    return TITLES.get(name, name.removeprefix("collection:"))


def data(run: Run) -> str:
    return " and ".join(map(data_title, run.data))


def training(run: Run) -> str:
    if run.watched:
        seen, state = run.watched.recipe, ", ended early" if run.stopped else ""
        steps = f"{run.watched.steps:,} steps, {seen.optimizer} {seen.lr:g}"
        return f"own loop, {steps}, batch {seen.batch_size}{state}"
    if not run.recipe:
        return f"trained elsewhere, and imported from {run.imported}"
    start = f"from {run.parent}, " if run.parent else ""
    state = ", still training" if run.in_training else ", ended early" if run.stopped else ""
    return start + run.recipe.summary() + state


def score_basis(run: Run) -> str:
    """What the test accuracy rests on, or why there is none."""
    if run.test_accuracy is not None:
        only = "only " if run.test_count < FEW else ""
        return f"on {only}{run.test_count:,} test image{'s' * (run.test_count != 1)}"
    if not run.scored:
        return "it is still training" if run.in_training else "it is unfinished"
    if run.diverged:
        return "its answers are not numbers"
    if run.learnt_test:
        return "it has learnt from the test images"
    if run.trained_elsewhere:
        return "it has no test images that it is known not to have learnt from"
    return "with so few examples, all were needed for training"


def score(run: Run) -> str:
    if run.test_accuracy is None:
        return f"no test score, as {score_basis(run)}"
    return f"{run.test_accuracy:.2%} {score_basis(run)}"


def changes(run: Run) -> list[str]:
    return [
        f"On {change.on} ({change.size:,}): {change.before:.2%} before, {change.after:.2%} after."
        for change in run.changes
    ]


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
