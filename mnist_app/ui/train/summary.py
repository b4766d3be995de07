"""What the page says of the runs that are shown, as HTML."""

from markupsafe import Markup

from mnist_app.hosting.site import Site
from mnist_app.runs import wording
from mnist_app.runs.record import Run
from mnist_app.ui.train import tables
from mnist_app.ui.train.editor import notice
from mnist_app.ui.train.pulse import Shown
from mnist_app.ui.train.setups import MAX_SHOWN
from mnist_app.ui.views import render

HEADING = Markup("<h2>{}</h2>")
SCORE = Markup('<p id="test-accuracy"><b>{}</b> {}</p>')


def heading(shown: Shown) -> str:
    """The run's name and score, or the names of several."""
    if len(shown.names) > 1:
        return HEADING.format(f"{len(shown.names)} runs") + notice(", ".join(shown.names), "muted")
    title = HEADING.format(shown.names[0] if shown.names else "No run shown")
    if not (run := shown.runs.get(shown.only)):
        return title
    if run.test_accuracy is None:
        return title + SCORE.format("No test score,", f"as {wording.score_basis(run)}")
    return title + SCORE.format(tables.percent(run.test_accuracy), wording.score_basis(run))


def remarks(shown: Shown, site: Site) -> str:
    """What went wrong in each run and, of one alone, how it was trained."""
    said = [notice(site.wording(problem), "error") for problem in shown.damaged.values()]
    if shown.left_out:
        names = ", ".join(shown.left_out)
        said.append(notice(f"{MAX_SHOWN} runs fit on the plot. Left out: {names}."))
    for name, run in shown.runs.items():
        for found in run.diagnoses:
            title = f"{found.kind.replace('-', ' ').capitalize()} in {name}"
            said.append(notice(found.message, "warning", title))
    if only := shown.runs.get(shown.only):
        said += [notice(line, "muted") for line in _story(shown.only, only)]
        said += [notice(site.wording(note), "warning", "Note") for note in only.notes]
    return "".join(said)


def comparison(shown: Shown) -> str:
    if len(shown.runs) < 2:
        return ""
    return render("train/comparison.html", table=tables.differences(shown.runs))


def _story(name: str, run: Run) -> list[str]:
    ending = [run.ending] if run.ending and not (run.diverged or run.in_training) else []
    how = f"{name}: {run.model} on {wording.data(run)}; {wording.training(run)}."
    return [how, *ending, *wording.changes(run)]
