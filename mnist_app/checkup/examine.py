"""Try a module on a few batches before training it, and say what is wrong."""

import contextlib
import math
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor, nn

from mnist_app.checkup import connect, failures, gradients, pitfalls, shapes
from mnist_app.checkup.findings import Mistake
from mnist_app.checkup.lines import BlueprintSource, Lines, on_new_layer
from mnist_app.checkup.trial import Subject, Trial, noise
from mnist_app.checkup.unsaved import unsaved_state
from mnist_app.errors import UserError
from mnist_app.findings import Finding
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.source.script import watch_advice

NO_PARAMETERS = (
    "The module has no parameters to train. Make its layers in `__init__` and assign each to "
    "`self`, as in `self.fc1 = nn.Linear(784, 10)`; a list of layers needs `nn.ModuleList`, "
    "and a tensor needs `nn.Parameter`."
)
EMPTY_LAYER = (
    "This layer has a size of 0, so nothing passes through it. Give it at least 1 input and "
    "1 output; a `//` may have rounded down to 0."
)
NOT_FINITE = (
    "The output holds NaN or infinity. Look for a `log`, `sqrt` or division that can meet 0."
)
NO_GRADIENT = (
    "No gradient can flow back from the output, so nothing can learn. "
    "Remove any `detach`, `.data`, `argmax` or `torch.no_grad` from `forward`."
)


@dataclass(frozen=True)
class Checkup:
    findings: list[Finding]
    wiring: Wiring = field(default_factory=Wiring)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    def __str__(self) -> str:
        return "\n".join(f"{f.level}: {f}" for f in self.findings) or "No problems found."


def check(blueprint: Blueprint, classes: int = 10, max_parameters: float = math.inf) -> Checkup:
    source = BlueprintSource(blueprint)
    torch.manual_seed(0)
    try:
        subject = build(blueprint, classes, max_parameters)
    except Mistake as mistake:
        return Checkup([mistake.finding])
    result = examine(subject)
    if result.errors:
        return result
    unsaved: Iterable[Finding] = []
    if not any(finding.kind in pitfalls.UNREGISTERED for finding in result.findings):
        torch.manual_seed(1)
        unsaved = unsaved_state(source, subject.module, blueprint.build(), result.wiring)
    notes = [Finding.at(place, "script", text, "note") for place, text in blueprint.notes]
    return replace(result, findings=[*_distinct(unsaved), *result.findings, *notes])


def build(blueprint: Blueprint, classes: int, max_parameters: float = math.inf) -> Subject:
    """Build a module, noting the line that makes each layer. Raises a Mistake if it fails."""
    lines, sizes = Lines(BlueprintSource(blueprint), blueprint.script), {}

    def count(weight: nn.Parameter) -> None:  # it takes no memory until it is initialised
        sizes[weight] = 0 if nn.parameter.is_lazy(weight) else weight.numel()
        if sum(sizes.values()) > max_parameters:
            raise UserError(f"The model has more parameters than the limit, {max_parameters:,}.")

    try:
        with warnings.catch_warnings(action="ignore"), lines.noting_weights(count):
            with on_new_layer(lines.note_layer):
                constructor = blueprint.constructor()
            failures.check_class(lines, constructor.func)
            with on_new_layer(lines.note_layer):
                module = constructor()
    except (Mistake, UserError):
        raise
    except Exception as error:
        advice = watch_advice(blueprint.script) if blueprint.script else ""
        raise Mistake("exception", *failures.explain_error(lines, error, advice)) from None
    failures.check_module(lines, module)
    return Subject(module, classes, lines, trained=not blueprint.script)


def examine(subject: Subject) -> Checkup:
    """Examine a module that is already built. This changes it, as a training step would."""
    found: list[Finding] = []
    wiring = Wiring()
    try:
        with warnings.catch_warnings(action="ignore"):
            _refuse_empty_layers(subject)
            subject.module.train()
            first = connect.first_success(subject)
            wiring = first.wiring
            found += pitfalls.unregistered_layers(subject, first)
            _refuse_dead_ends(subject, first)
            idle = gradients.idle_weights(subject, first, held={})
            found += gradients.second_step(subject, first, wiring.inputs(noise(first.size)))
            wiring = connect.for_drawing(subject, first)
            with torch.no_grad():
                batch, alone = (subject.attempt(wiring, noise(3)[start:]) for start in (0, 2))
            if not batch.worked:
                raise shapes.mistake(subject, batch)
    except Mistake as mistake:
        return Checkup([mistake.finding, *_distinct(found)], mistake.wiring or wiring)

    found += _quiet_mistakes(subject, first, idle, batch, alone, found)
    return Checkup([*_distinct(found), *connect.notes(subject, wiring)], wiring)


def examine_in_use(subject: Subject, inputs: Tensor, learning: Collection[str]) -> list[Finding]:
    """The warnings for a module that works on these inputs, whatever they and its outputs are.

    Much that harms a classifier is right elsewhere, as a sigmoid is at the end of an autoencoder.
    For such a module, `subject.classes` is 0. The weights named in `learning` get gradients.
    """
    subject.module.train()
    first = subject.run(inputs.clone(), Wiring())
    if not any(output.requires_grad for output in first.outputs.values()):
        return []
    found = list(pitfalls.unregistered_layers(subject, first))
    with contextlib.suppress(Mistake):  # their own loop gets through, so it knows more than we do
        idle = gradients.idle_weights(subject, first, held={})
        idle = {name: weight for name, weight in idle.items() if name not in learning}
        found += gradients.second_step(subject, first, inputs.clone())
        subject.module.eval()
        with torch.no_grad():
            batch, alone = (subject.run(inputs[start:3].clone(), Wiring()) for start in (0, 2))
        if first.worked and batch.worked and batch.size == 3:
            return _distinct([*found, *_quiet_mistakes(subject, first, idle, batch, alone, found)])
    return _distinct([*found, *pitfalls.discarded_activations(first)])


def explain(blueprint: Blueprint, error: Exception) -> Finding:
    """An error that a module raised after its check-up, with the line that raised it."""
    place, message = failures.explain_error(Lines(BlueprintSource(blueprint)), error)
    return Finding.at(place, "exception", message, "error")


def blame(blueprint: Blueprint, message: str) -> Finding:
    """An error of the module as a whole, such as a hang."""
    return Finding.at(BlueprintSource(blueprint).home, "limit", message, "error")


def _quiet_mistakes(
    subject: Subject,
    first: Trial,
    idle: dict[str, Tensor],
    batch: Trial,
    alone: Trial,
    earlier: list[Finding],
) -> list[Finding]:
    found = [
        *pitfalls.discarded_activations(first),
        *pitfalls.never_learnt(subject, idle),
        *pitfalls.squashed_output(first),
        *pitfalls.stacked_linears(first),
        *pitfalls.evaluation_slips(subject, batch),
    ]
    # Several of those mistakes would set the last rule off too.
    return found if found or earlier else list(pitfalls.mixed_images(subject, batch, alone))


def _refuse_empty_layers(subject: Subject) -> None:
    for layer in subject.module.modules():
        weight = getattr(layer, "weight", None)
        if isinstance(weight, Tensor) and not nn.parameter.is_lazy(weight) and not weight.numel():
            place = subject.lines.made.get(weight, subject.forward_line)
            raise Mistake("empty-layer", place, EMPTY_LAYER)


def _refuse_dead_ends(subject: Subject, trial: Trial) -> None:
    last_line = trial.calls[-1].place if trial.calls else subject.forward_line
    if not any(weight.requires_grad for weight in subject.module.parameters()):
        raise Mistake("no-parameters", subject.lines.source.home, NO_PARAMETERS)
    if not trial.logits.isfinite().all():
        raise Mistake("not-finite", last_line, NOT_FINITE)
    if not trial.logits.requires_grad:
        raise Mistake("cut-graph", last_line, NO_GRADIENT)


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    return list({str(finding): finding for finding in findings}.values())
