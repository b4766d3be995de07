"""The HTML of the Train tab."""

from collections.abc import Callable, Iterable
from html import escape

from mnist_app.custom.checkup.examine import Finding
from mnist_app.data import mnist
from mnist_app.jobs.queue import Training
from mnist_app.jobs.tasks import Layer
from mnist_app.runs.record import Run
from mnist_app.server import markup

DEVICES = {"cpu": "the CPU", "cuda": "a CUDA GPU", "mps": "Apple’s GPU"}


def status(text: str, fraction: float = 0, kind: str = "") -> str:
    bar = f'<progress value="{fraction:.3f}" aria-label="Training progress"></progress>'
    return f'<p class="status {kind}">{escape(text)}</p>{bar}'


def progress(training: Training, ahead: int) -> str:
    now = training.progress
    if ahead:
        return status(f"Waiting in the queue, behind {ahead} other{'s' * (ahead > 1)}…")
    if now is None:
        return status("Checking the module…")
    if training.job.stop.is_set() or now.scoring:
        state = "Stopped" if now.fraction < 1 else "Trained"
        return status(f"{state}. Scoring the model on the test set…", now.fraction)
    left = "" if now.seconds_left is None else f", {duration(now.seconds_left)} left"
    text = f"Training on {DEVICES[now.device]}: {now.fraction:.0%}{left}"
    return status(text, now.fraction, "training")


def outcome(name: str, run: Run) -> str:
    fraction = run.curves.validation[-1].epoch / run.recipe.epochs
    verb = f"stopped at {fraction:.0%} after" if run.stopped else "trained in"
    return status(
        f"{name} {verb} {duration(run.train_seconds)} on {DEVICES[run.device]}.", fraction
    )


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def findings(found: Iterable[Finding], wording: Callable[[object], str]) -> str:
    return "".join(markup.notice(finding.level, wording(finding)) for finding in found)


def layers(rows: list[Layer]) -> str:
    cells = [
        (
            "\u2003" * row.depth + row.name,
            " × ".join(map(str, row.output_shape)),
            f"{row.parameters:,}" if row.parameters else "",
        )
        for row in rows
    ]
    return markup.table(["Layer", "Output", "Parameters"], cells)


def test_accuracy(run: Run) -> str:
    html = f'<p class="score"><b>{run.test_accuracy:.2%}</b> test accuracy</p>'
    if run.validation_accuracy < 0.2 and not run.stopped:
        advice = "This is little better than guessing. Try another learning rate, or train longer."
        html += markup.notice("warning", advice)
    return html


def report(run: Run) -> str:
    scores = [
        (
            name,
            *(f"{row[key]:.3f}" for key in ("precision", "recall", "f1-score")),
            f"{row['support']:,.0f}",
        )
        for name, row in run.report.items()
    ]
    images = mnist.load("test")[0]
    mistakes = "".join(
        markup.figure(
            images[m.image, 0] / 255,
            f"{m.label} read as {m.guess} {min(m.confidence, 0.999):.1%}",
            64,
        )
        for m in run.mistakes
    )
    sections = {
        "Classification report": markup.table(
            ["Digit", "Precision", "Recall", "F1", "Support"], scores
        ),
        "Confusion matrix": _confusion(run.confusion),
        "Most confident mistakes": f'<div class="gallery mistakes">{mistakes}</div>',
    }
    html = "".join(f"<section><h3>{title}</h3>{body}</section>" for title, body in sections.items())
    return f'<div class="report">{html}</div>'


def _confusion(counts: list[list[int]]) -> str:
    worst = max(
        n for label, row in enumerate(counts) for guess, n in enumerate(row) if guess != label
    )

    def cell(count: int, is_right: bool) -> str:
        if is_right:
            return f"<td><b>{count}</b></td>"
        shade = (
            f"color-mix(in srgb, var(--color-accent) {55 * count // max(worst, 1)}%, transparent)"
        )
        return f'<td style="background: {shade}">{count or "·"}</td>'

    head = "".join(f'<th scope="col">{digit}</th>' for digit in range(10))
    rows = "".join(
        f'<tr><th scope="row">{label}</th>'
        + "".join(cell(count, guess == label) for guess, count in enumerate(row))
        + "</tr>"
        for label, row in enumerate(counts)
    )
    table = (
        f'<div class="scroll"><table class="confusion"><tr><td></td>{head}</tr>{rows}</table></div>'
    )
    return table + markup.note("Rows are the true digit, and columns the model’s answer.")


def runs_table(ranked: dict[str, Run], problems: Iterable[str]) -> str:
    rows = [
        (
            name,
            run.model,
            run.recipe.summary() + (", stopped early" if run.stopped else ""),
            f"{run.parameters:,}",
            duration(run.train_seconds),
            f"{run.validation_accuracy:.2%}",
            f"{run.test_accuracy:.2%}",
        )
        for name, run in ranked.items()
    ]
    headings = ["Run", "Model", "Recipe", "Parameters", "Time", "Validation ↓", "Test"]
    notices = "".join(markup.notice("warning", problem) for problem in problems)
    return markup.table(headings, rows, text_columns=3) + notices
