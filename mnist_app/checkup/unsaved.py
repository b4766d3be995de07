"""Find state that a module's answers depend on: left out of `state_dict`, or from a past batch."""

import pickle
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.checkup.findings import Mistake
from mnist_app.checkup.lines import BlueprintSource, is_pytorchs
from mnist_app.checkup.trial import Subject, Trial, noise
from mnist_app.findings import Finding
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.source.script import watch_advice
from mnist_app.training.outputs import tensors_in

UNSAVED = (
    "{} is random or changes in training, but is not saved with the weights, so the saved "
    "model would give other answers. If it should be learnt, make it an `nn.Parameter`; if not, "
    'keep it as a tensor with `self.register_buffer("{}", ...)`.'
)
CARRIED_OVER = (
    "`self.{}` keeps a tensor from one batch for the next, and the app's loop does not clear it. "
    "Set it afresh at the start of `forward`. {}"
)
BOOKKEEPING = set(vars(nn.Module()))


def kept(module: nn.Module) -> dict[Tensor, str]:
    """The tensors that its layers hold, apart from weights, each with its attribute's name."""
    return {
        tensor: name
        for layer in module.modules()
        for name, value in _attributes(layer).items()
        for tensor in tensors_in(value)
        if type(tensor) is Tensor  # neither a weight nor a lazy buffer
    }


def carried_over(subject: Subject, held: dict[Tensor, str], trial: Trial) -> Mistake | None:
    """Where a trial first computed with one of the tensors that an earlier batch left behind."""
    for call in filter(None, [*trial.calls, trial.failed]):
        if name := next((held[tensor] for tensor in call.tensors if tensor in held), None):
            problem = CARRIED_OVER.format(name, watch_advice(subject.lines.script))
            return Mistake("carried-over", call.place, problem)
    return None


def unsaved_state(
    source: BlueprintSource, module: nn.Module, reloaded: nn.Module, wiring: Wiring
) -> Iterator[Finding]:
    """`module` has seen a training batch, and `reloaded` is newly built, as a saved run is."""
    reloaded.load_state_dict(module.state_dict(), strict=False)
    differences = list(_differences(module, reloaded))
    expected = _answers(module, wiring)
    if torch.allclose(expected, _answers(reloaded, wiring), atol=1e-6, equal_nan=True):
        return
    places = []
    for owner, name in differences:
        assignment = rf"(.*\bself\.)?{name}\b[^=(]*=[^=]|.*register_buffer\(.{name}\b"
        if place := source.find(assignment, after=rf"class {type(owner).__name__}\b"):
            places.append((place, UNSAVED.format(f"`{name}`", name)))
    vague = source.home, UNSAVED.format("Something in this module", "name")
    for place, message in places or [vague]:
        yield Finding.at(place, "unsaved-state", message)


@torch.no_grad()
def _answers(module: nn.Module, wiring: Wiring) -> Tensor:
    torch.manual_seed(0)  # chance in `forward` itself is another matter
    return Classifier(module, wiring).eval()(noise(3))


def _differences(module: nn.Module, reloaded: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    for ours, theirs in zip(module.modules(), reloaded.modules(), strict=False):
        if not is_pytorchs(ours):
            others = _state(theirs)
            for name, value in _state(ours).items():
                # What only `forward` makes is a result kept for a look, and no cause.
                if name in others and _fingerprint(value) != _fingerprint(others[name]):
                    yield ours, name


def _state(layer: nn.Module) -> dict[str, Any]:
    """Its attributes and buffers, and the global variables of its file."""
    outside = getattr(layer.forward, "__globals__", {})
    return {k: v for k, v in (outside | _attributes(layer)).items() if not k.startswith("__")}


def _attributes(layer: nn.Module) -> dict[str, Any]:
    plain = {name: value for name, value in vars(layer).items() if name not in BOOKKEEPING}
    return plain | dict(layer.named_buffers(recurse=False))


def _fingerprint(value: Any) -> Any:
    if isinstance(value, Tensor):
        numbers = value.detach().to_dense().cpu().flatten().contiguous()
        return numbers.view(torch.uint8).numpy().tobytes()
    if isinstance(value, list | tuple):
        return [_fingerprint(item) for item in value]
    if isinstance(value, dict):
        return _fingerprint(list(value.values()))
    is_data = isinstance(value, int | float) or type(value).__module__ == "numpy"
    return pickle.dumps(value) if is_data else None
