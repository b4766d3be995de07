"""The whole Train tab, computed afresh from what the server holds and what the page has chosen."""

import contextlib
import inspect
import re
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup, escape

from mnist_app.errors import UserError
from mnist_app.hosting import visitors
from mnist_app.hosting.series import Series
from mnist_app.hosting.tasks import Description
from mnist_app.models import MODELS
from mnist_app.runs import store, wording
from mnist_app.runs.record import Curves, LayerHealth, Run
from mnist_app.sharing.formats import FORMATS
from mnist_app.training import loop
from mnist_app.training.report import report
from mnist_app.ui import views
from mnist_app.ui.routes import Call
from mnist_app.ui.train import comparison, figures, pictures, status
from mnist_app.ui.train.form import Form, form_for
from mnist_app.ui.train.setup import Setup

LIVE_PAUSE = 0.4  # seconds; each redraw of the plots takes processor time from the training
QUICK_PAUSE, FILE_PAUSE, IDLE_PAUSE, LONGEST_QUEUE_PAUSE = 0.12, 1, 5, 4


@dataclass(frozen=True)
class Display:
    """What the plots and the panels under them describe."""

    runs: dict[str, Run] = field(default_factory=dict)  # those that are finished
    curves: dict[str, Curves] = field(default_factory=dict)  # by their names in the legend
    health: dict[str, list[LayerHealth]] = field(default_factory=dict)
    epochs: float = 1


@dataclass(frozen=True)
class Check:
    """The check-up of the model in the form."""

    description: Description | None = None
    problem: str | None = None
    pending: bool = False


def state(call: Call) -> dict[str, Any]:
    site, setup = call.site, Setup.sent_with(call)
    opened = sent if isinstance(sent := call.json.get("open"), list) else []
    series = site.trainings.latest.get(call.shelf.home)
    live = series if series and not series.done else None
    ahead = site.trainings.queue.ahead_of(call.shelf.home) if live else 0

    form, chosen = form_for(setup), comparison.chosen(call)
    is_ours = setup.model in MODELS and not setup.group("arg.")
    check = _check(call, form) if "source" in opened or not is_ours else Check()
    display = _display(call, chosen, series)
    html = views.render(
        "train/tab.html",
        site=site,
        setup=setup,
        form=form,
        check=check,
        is_ours=is_ours,
        opened=opened,
        chosen=chosen,
        busy=bool(live),
        errors=[t for t in series.trainings if t.error] if series and not chosen else [],
        status=status.of_series(live, ahead) if live else _status(display),
        display=display,
        shelf=call.shelf,
        **HELPERS,
    )
    if len(display.curves) > 1:
        plots = figures.several_runs(display.curves)
    else:
        plots = figures.one_run(next(iter(display.curves.values()), Curves()), display.epochs)
    return {
        "html": html,
        "figures": plots,
        "busy": bool(live),
        "saved": [one.name for one in series.trainings if one.saved] if series else [],
        "pause": _pause(call, live, ahead, check),
    }


def _display(call: Call, chosen: list[str], series: Series | None) -> Display:
    """The chosen runs or, if there are none, the latest training."""
    trainings = [] if chosen or not series else series.trainings
    labels = {name: name for name in chosen}
    labels |= {one.name: one.label or one.name for one in trainings if one.saved}
    runs = {}
    for name in labels:
        with contextlib.suppress(UserError):  # deleted since; the table names a damaged one
            runs[name] = store.read(call.shelf.find(name))
    curves = {labels[name]: run.curves for name, run in runs.items()}
    health = {name: run.health for name, run in runs.items()}
    ends = [run.curves.training[-1].epoch for run in runs.values() if run.curves.training]
    for one in trainings:
        if one.progress and not one.saved:
            curves[one.label or one.name] = one.progress.curves
            health[one.name] = one.progress.health
            ends.append(one.request.recipe.epochs)
    return Display(runs, curves, health, max(ends, default=1))


def _status(display: Display) -> status.Status:
    if len(display.runs) > 1:
        return status.Status("Marked lines are validation, and faint ones are training.", 1)
    return next((status.of_run(*pair) for pair in display.runs.items()), status.Status())


def _check(call: Call, form: Form) -> Check:
    if not form.request:
        return Check()
    classes = len(form.request.dataset.classes)
    try:
        return Check(call.site.describe(object(), form.request.blueprint, classes).result())
    except UserError as error:
        return Check(problem=call.site.wording(error))


def _pause(call: Call, live: Series | None, ahead: int, check: Check) -> float:
    """Seconds until the page should ask again. Those far back in the queue ask least."""
    if ahead:
        return min(0.7 * ahead, LONGEST_QUEUE_PAUSE)
    if live:
        now = live.current.progress
        return LIVE_PAUSE if now and now.stage == "Training" else QUICK_PAUSE
    if check.pending:
        return 2 * QUICK_PAUSE
    return FILE_PAUSE if call.site.offered.files and not call.site.public else IDLE_PAUSE


def _with_code(text: object) -> Markup:
    """Show `backticks` as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


HELPERS = {
    "comparison": comparison,
    "formats": FORMATS,
    "has_own_data": store.has_own_data,
    "keep_hours": visitors.KEEP_HOURS,
    "loop_source": inspect.getsource(loop),
    "pictures": pictures,
    "report": report,
    "with_code": _with_code,
    "wording": wording,
}
