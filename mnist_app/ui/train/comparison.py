"""Runs side by side."""

from collections.abc import Mapping

from mnist_app.custom import builder
from mnist_app.runs import wording
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.record import Run
from mnist_app.ui.routes import Call
from mnist_app.ui.train.form import as_text

MAX_COMPARED = 6
RESULTS = ("Validation", "Test", "Diagnosis")


def chosen(call: Call) -> list[str]:
    """The runs that the page asks to see, of those that still exist."""
    names, existing = call.json.get("shown"), call.shelf.folders()
    wanted = [name for name in names if isinstance(name, str)] if isinstance(names, list) else []
    return [name for name in dict.fromkeys(wanted) if name in existing][-MAX_COMPARED:]


def facts(run: Run) -> dict[str, str]:
    design = {title: run.origin.get(f"build.{name}") for name, title in builder.TITLES.items()}
    return {
        "Model": run.model,
        **{title: text for title, text in design.items() if text is not None},
        **run.arguments,
        "Parameters": str(run.parameters),
        "Data": wording.data(run),
        "Classes": str(len(run.classes)),
        "Started from": run.parent or run.imported or "random weights",
        **{SETTINGS[name].title: as_text(value) for name, value in run.recipe or ()},
        "Ended": "early" if run.stopped else "as planned",
        "Seconds": f"{run.train_seconds:.1f}",
        "Validation": percent(run.validation_accuracy),
        "Test": percent(run.test_accuracy),
        "Diagnosis": ", ".join(found.kind.replace("-", " ") for found in run.diagnoses),
    }


def differences(runs: Mapping[str, Run]) -> dict[str, list[str]]:
    """For each fact in which they differ, and for their results: each run's value."""
    each = [facts(run) for run in runs.values()]
    titles = sorted(dict.fromkeys(t for one in each for t in one), key=RESULTS.__contains__)
    rows = {title: [one.get(title, "") for one in each] for title in titles}
    return {
        title: values
        for title, values in rows.items()
        if len(set(values)) > 1 or (title in RESULTS and any(values))
    }


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.2%}"


def ranked(runs: Mapping[str, Run]) -> dict[str, Run]:
    """By validation accuracy: choosing by test accuracy would make that figure flattering."""
    return dict(sorted(runs.items(), key=lambda item: -(item[1].validation_accuracy or 0)))


def model_details(run: Run) -> str:
    design = {key.removeprefix("build."): text for key, text in run.origin.items() if "." in key}
    return "; ".join(f"{name} {text}" for name, text in (design or run.arguments).items() if text)
