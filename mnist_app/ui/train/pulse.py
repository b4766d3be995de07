"""The one light route that the page polls: the live curves, and a sign of what else has changed."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from mnist_app.errors import UserError
from mnist_app.hosting.access import Access
from mnist_app.hosting.series import Series
from mnist_app.hosting.site import Site
from mnist_app.runs import store
from mnist_app.runs.record import Curves, LayerHealth, Run
from mnist_app.runs.wording import duration
from mnist_app.ui.routes import PageRequest
from mnist_app.ui.train.setups import MAX_SHOWN

LIVE_PAUSE = 0.3  # seconds; each redraw of the plots takes processor time from the training
QUICK_PAUSE, FILE_PAUSE, IDLE_PAUSE, MAX_QUEUE_PAUSE = 0.08, 1, 5, 4
DEVICES = {"cpu": "the CPU", "cuda": "a CUDA GPU", "mps": "Apple’s GPU"}


@dataclass
class Shown:
    """The runs that the person chose to see or, if there are none, their latest training."""

    names: list[str] = field(default_factory=list)  # with those that are still to be trained
    left_out: list[str] = field(default_factory=list)  # there is no room for them
    runs: dict[str, Run] = field(default_factory=dict)  # those on the shelf
    damaged: dict[str, str] = field(default_factory=dict)
    curves: dict[str, Curves] = field(default_factory=dict)  # by their names in the legend
    health: dict[str, list[LayerHealth]] = field(default_factory=dict)
    epochs: float = 0
    peek: Any = None

    @property
    def only(self) -> str:
        """The name of a saved run that is shown alone, or ""."""
        return self.names[0] if len(self.names) == 1 and (self.runs or self.damaged) else ""


def shown_to(site: Site, access: Access, sent: object) -> Shown:
    folders, shown = access.shelf.folders(), Shown()
    chosen = [name for name in sent if str(name) in folders] if isinstance(sent, list) else []
    series = None if chosen else site.trainings.latest.get(access.shelf.home)
    trainings = {one.name: one for one in series.trainings} if series else {}
    for name in chosen[:MAX_SHOWN] or trainings:
        one = trainings.get(name)
        label = f"{name} ({one.label})" if one and one.label else name
        if one and one.progress and not one.done:
            shown.curves[label], shown.health[name] = one.progress.curves, one.progress.health
            shown.epochs, shown.peek = (
                max(shown.epochs, one.request.recipe.epochs),
                one.progress.peek,
            )
        elif name in folders and (not one or one.saved):
            try:
                run = store.read(folders[name])
            except UserError as error:
                shown.damaged[name] = str(error)
                continue
            if one and one.progress and one.progress.run_id != run.id:
                continue  # it was deleted, and this one only has its name
            shown.runs[name], shown.curves[label], shown.health[name] = run, run.curves, run.health
            shown.epochs = max([shown.epochs, *(point.epoch for point in run.curves.training[-1:])])
            shown.peek = one.progress.peek if one and one.progress else None
    coming = {name for name, one in trainings.items() if not one.done}
    seen = coming | shown.runs.keys() | shown.damaged.keys()
    shown.names = [name for name in chosen or trainings if name in seen]
    shown.left_out = chosen[MAX_SHOWN:]
    return shown


def pulse(call: PageRequest) -> dict[str, Any]:
    """Each stamp changes when the page should ask Gradio about something."""
    site, access, sent = call.site, call.access, call.json
    series = site.trainings.latest.get(access.shelf.home)
    live = series if series and not series.done else None
    ahead = site.trainings.queue.ahead_of(access.shelf.home)
    done = [one.done for one in series.trainings] if series else []
    saved, damaged = access.shelf.read_all()
    states = [(name, run.id, run.scored, run.in_training) for name, run in saved.items()]
    stamps: dict[str, Any] = {"runs": (states, damaged), "shown": (id(series), bool(live), done)}
    reply: dict[str, Any] = {"busy": bool(live), "pause": _pause(site, live, ahead)}
    reply["scoring"] = bool(live and live.current.is_ending)
    reply["ids"] = {name: run.id for name, run in saved.items()} | dict.fromkeys(damaged, "")
    errors = (one.error for one in series.trainings if one.error) if series else ()
    reply["failure"] = site.wording(next(iter(errors), ""))
    if sent.get("isOpen"):  # the Train tab
        shown = shown_to(site, access, sent.get("shown"))
        status, fraction = _live_status(live, ahead) if live else _status(shown)
        runs = {label: vars(curves) for label, curves in shown.curves.items()}
        curves = {"status": status, "fraction": fraction, "epochs": shown.epochs or 1, "runs": runs}
        reply["curves"] = curves | {"peek": shown.peek}
        stamps["health"] = [len(layers[0].vitals) for layers in shown.health.values() if layers]
        stamps["edited"] = _files(site, access, str(sent.get("model")))
    return reply | {"stamps": {name: str(hash(repr(stamp))) for name, stamp in stamps.items()}}


def _files(site: Site, access: Access, model: str) -> Any:
    """An editor, or another tab, may have saved the chosen model or a file that it imports."""
    if site.public:
        return None
    models, state = access.models(), []
    if path := getattr(models.get(model), "path", None):
        with contextlib.suppress(OSError, UserError):
            state.append(path.stat().st_mtime_ns)
            state.append(models[model].blueprint().files)
    return list(models), state


def _pause(site: Site, live: Series | None, ahead: int) -> float:
    """Seconds until the page should ask again. Those far back in the queue ask least."""
    if ahead:
        return min(0.7 * ahead, MAX_QUEUE_PAUSE)
    if live:
        now = live.current.progress
        is_steady = now and now.stage == "Training" and not live.current.job.reason
        return LIVE_PAUSE if is_steady else QUICK_PAUSE
    return IDLE_PAUSE if site.public else FILE_PAUSE


def _live_status(series: Series, ahead: int) -> tuple[str, float]:
    training, count = series.current, len(series.trainings)
    now, name = training.progress, training.name
    if count > 1:
        name += f" ({series.trainings.index(training) + 1} of {count})"
    if ahead:
        return f"{name} is waiting in the queue, behind {ahead} other{'s' * (ahead > 1)}…", 0
    if now is None:
        return f"{'Stopping' if training.job.reason else 'Checking'} {name}…", 0
    if now.stage == "Downloading":
        return f"Downloading the data: {now.fraction:.0%}", now.fraction
    if training.is_ending:
        return f"Scoring {name}… {training.job.reason or ''}", now.fraction
    if now.stage == "Preparing":
        return f"Preparing the images for {name}…", 0
    left, allowed = now.seconds_left or 0, training.job.seconds_until_stopped()
    end = (
        f"this server stops it in {duration(allowed)}"
        if allowed < left
        else f"{duration(left)} left"
    )
    return f"Training {name} on {DEVICES[now.device]}: {now.fraction:.0%}, {end}", now.fraction


def _status(shown: Shown) -> tuple[str, float]:
    if len(shown.runs) > 1:
        return "Marked lines are validation, and faint ones are training.", 1
    for name, run in shown.runs.items():
        if not run.curves.training:
            return f"{name} was trained elsewhere, so it has no curves.", 1
        if run.in_training:
            return f"{name} is still training.", 0
        fraction = run.curves.training[-1].epoch / run.recipe.epochs if run.recipe else 1
        verb = f"stopped at {fraction:.0%} after" if run.stopped else "trained in"
        time, device = duration(run.train_seconds), DEVICES.get(run.device, run.device)
        return f"{name} {verb} {time} on {device}.", fraction
    return "Press Train, and watch the loss fall.", 0
