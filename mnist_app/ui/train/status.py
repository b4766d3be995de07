"""The line above the plots: what a person's training is doing."""

from typing import NamedTuple

from mnist_app.hosting.series import Series
from mnist_app.runs.record import Run
from mnist_app.runs.wording import duration

DEVICES = {"cpu": "the CPU", "cuda": "a CUDA GPU", "mps": "Apple’s GPU"}


class Status(NamedTuple):
    text: str = "Press Train, and watch the loss fall."
    fraction: float = 0
    training: bool = False


def of_series(series: Series, ahead: int) -> Status:
    training, count = series.current, len(series.trainings)
    now, name = training.progress, training.name
    if count > 1:
        name += f" ({series.trainings.index(training) + 1} of {count})"
    if ahead:
        return Status(f"{name} is waiting in the queue, behind {ahead} other{'s' * (ahead > 1)}…")
    if now is None:
        return Status(f"{'Stopping' if training.job.reason else 'Checking'} {name}…")
    if now.stage == "Downloading":
        return Status(f"Downloading the data: {now.fraction:.0%}", now.fraction)
    if training.job.reason or now.stage == "Scoring":
        return Status(f"Scoring {name}… {training.job.reason or ''}", now.fraction)
    if now.stage == "Preparing":
        return Status(f"Preparing the images for {name}…", training=True)

    left, allowed = now.seconds_left or 0, training.job.seconds_until_stopped()
    end = (
        f"{duration(left)} left"
        if left < allowed
        else f"this server stops it in {duration(allowed)}"
    )
    text = f"Training {name} on {DEVICES[now.device]}: {now.fraction:.0%}, {end}"
    return Status(text, now.fraction, training=True)


def of_run(name: str, run: Run) -> Status:
    if not run.recipe:
        return Status(f"{name} was trained elsewhere, so it has no curves.", 1)
    fraction = run.curves.training[-1].epoch / run.recipe.epochs if run.curves.training else 0
    verb = f"stopped at {fraction:.0%} after" if run.stopped else "trained in"
    time, device = duration(run.train_seconds), DEVICES.get(run.device, run.device)
    return Status(f"{name} {verb} {time} on {device}.", fraction)
