"""Run the backward pass, and compare a hand-written `backward` with what autograd would give."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from mnist_app.checkup import failures, unsaved
from mnist_app.checkup.findings import Mistake
from mnist_app.checkup.trial import Subject, Trial
from mnist_app.findings import Finding

NUDGE = 0.05  # of an input's usual size: small for a curve, but enough to cross a rounding step
TOLERANCE = 0.2
IN_PLACE = (
    "A tensor that the backward pass needs is changed in place. "
    "Write `x = x + y` instead of `x += y`, and drop `inplace=True`."
)
WRONG_BACKWARD = (
    "`{}.backward` does not give the gradient of its `forward`, so the weights before it are "
    "nudged the wrong way. Test it with `torch.autograd.gradcheck`."
)


def idle_weights(subject: Subject, trial: Trial, held: dict[Tensor, str]) -> dict[str, Tensor]:
    """The weights that no output depends on. `held` is what the module kept from before."""
    weights = {name: w for name, w in subject.module.named_parameters() if w.requires_grad}
    loss = torch.stack([output.float().sum() for output in trial.outputs.values()]).sum()
    try:
        gradients = torch.autograd.grad(loss, list(weights.values()), allow_unused=True)
    except RuntimeError as error:
        if carried := unsaved.carried_over(subject, held, trial):
            raise carried from None
        problem = IN_PLACE if "inplace" in str(error) else f"The backward pass failed: {error}"
        raise Mistake("backward-fails", subject.forward_line, problem.split("\n")[0]) from None
    except Exception as error:  # from a `backward` of the learner's
        raise Mistake("backward-fails", *failures.explain_error(subject.lines, error)) from None
    return {name: weights[name] for name, g in zip(weights, gradients, strict=True) if g is None}


def second_step(subject: Subject, first: Trial, inputs: Tensor) -> list[Finding]:
    """Train on another batch, for what the first cannot show. Raises a Mistake if that fails."""
    held = {t: name for t, name in unsaved.kept(subject.module).items() if t.grad_fn}
    calls: dict[Any, tuple[Any, ...]] = {}
    with contextlib.ExitStack() as stack:
        for function in _own_functions(first.logits):
            stack.enter_context(_noting_arguments(function, calls))
        second = subject.run(inputs, first.wiring)
    if second.worked:
        idle_weights(subject, second, held)
    return [
        Finding.at(
            subject.lines.of_method(function.backward),
            "wrong-backward",
            WRONG_BACKWARD.format(function.__name__),
        )
        for function, args in calls.items()
        if any(_is_wrong(function, args, index) for index in range(len(args)))
    ]


def _own_functions(logits: Tensor) -> set[Any]:
    """The subclasses of `autograd.Function` that the scores came through."""
    seen, waiting = set(), [logits.grad_fn]
    while waiting:
        if (node := waiting.pop()) and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    names = {node.name().removesuffix("Backward") for node in seen}
    return {
        function
        for function in _subclasses(torch.autograd.Function)
        if function.__name__ in names and not function.__module__.startswith("torch.")
    }


def _subclasses(kind: Any) -> list[Any]:
    return [one for child in kind.__subclasses__() for one in (child, *_subclasses(child))]


@contextlib.contextmanager
def _noting_arguments(function: Any, calls: dict[Any, tuple[Any, ...]]) -> Iterator[None]:
    """PyTorch has no hook for these, so this stands in for the `forward`."""
    original = function.forward

    @functools.wraps(original)
    def note(*args: Any) -> Any:
        calls.setdefault(function, args)
        return original(*args)

    function.forward = staticmethod(note)
    try:
        yield
    finally:
        function.forward = staticmethod(original)


def _is_wrong(function: Any, args: tuple[Any, ...], index: int) -> bool:
    """Only where `forward` is smooth. A step has no useful gradient, so any stand-in is fair."""
    x = args[index]
    if not (isinstance(x, Tensor) and x.requires_grad):
        return False

    def at(value: Tensor, call: Callable[..., Tensor]) -> Tensor:
        given = [*args[:index], value.clone(), *args[index + 1 :]]
        return call(*(arg for arg in given if not isinstance(arg, FunctionCtx)))

    context = [FunctionCtx()] if isinstance(args[0], FunctionCtx) else []
    x = x.detach().requires_grad_()
    nudge = NUDGE * (x.detach().abs().mean() + 1e-3) * torch.randn_like(x)
    try:
        y = at(x, functools.partial(function.forward, *context))
        change = (at(x + nudge, function.apply) - y).detach()
        (true,) = torch.autograd.grad(y, x, change)
        (given,) = torch.autograd.grad(at(x, function.apply), x, change, materialize_grads=True)
    except Exception:  # autograd cannot follow this `forward`, so there is nothing to compare
        return False
    is_smooth = abs((true * nudge).sum() / change.square().sum() - 1) < TOLERANCE
    # A gradient passed straight through, or changed by a layer that does nothing else, is meant.
    is_meant = torch.equal(given, change) or torch.equal(x, y)
    difference = (given - true)[true != 0].norm() / true.norm()
    return bool(is_smooth and not is_meant and difference > TOLERANCE)
