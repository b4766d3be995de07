"""The steps of a real forward pass, for a diagram: PyTorch's layers, and the calls between them."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from mnist_app.checkup.connect import BATCH
from mnist_app.checkup.shapes import shape
from mnist_app.checkup.trial import Trial, noise
from mnist_app.runs.classifier import Wiring
from mnist_app.training.outputs import tensors_in
from mnist_app.training.recorder import Call, Recorder, of_kind

MAX_STEPS = 500  # a loop in `forward` can make any number
CALL_NAMES = {"__getitem__": "index", "__get__": "attribute"}


@dataclass
class Box:
    """One step of the pass."""

    name: str  # such as "fc1"; for a call, that of the module which made it
    kind: str  # such as "Linear" or "relu"
    shape: str = ""  # of what it gives
    parameters: int = 0
    inputs: list[int] = field(default_factory=list)  # the steps whose results it takes
    problem: str = ""  # why the pass ends here
    frozen: bool = False  # it has parameters, and none of them learns


def diagram(module: nn.Module, wiring: Wiring, classes: int) -> dict[str, Any]:
    """Ready for JSON. This changes the module, as a training step's forward pass would."""
    tracer, x = Tracer(module), replace(wiring, spare=False).inputs(noise(BATCH))
    tracer.add(Box("input", ""), [], x)
    try:
        trial = Trial(BATCH, classes, wiring, returned=tracer.run(x))
    except Exception:  # the check-up says what is wrong, and this shows where
        tracer.steps.append(tracer.under_way or tracer.stop())
    else:
        logits = trial.logits if trial.outputs else None
        last = tracer.add(Box("logits", ""), [logits], logits)
        if not trial.worked:
            last.problem = f"{last.shape or 'No tensor'} arrives, but it must be (N, {classes})."

    steps = tracer.steps
    if len(steps) > MAX_STEPS:
        gap = Box("", f"… {len(steps) - MAX_STEPS:,} more steps", inputs=[MAX_STEPS - 2])
        steps = [*steps[: MAX_STEPS - 1], gap, replace(steps[-1], inputs=[MAX_STEPS - 1])]
    name, parameters = type(module).__name__, _count(module.parameters())
    return {"name": name, "parameters": parameters, "steps": [asdict(step) for step in steps]}


class Tracer:
    def __init__(self, module: nn.Module):
        self.module = module
        self.names = {id(layer): name for name, layer in module.named_modules()}
        self.steps: list[Box] = []
        self.inside: list[nn.Module] = []  # the modules whose `forward` is running
        self.under_way: Box | None = None  # as it is to be shown if it fails
        self.made_by = WeakIdKeyDictionary()  # a tensor's step
        # Tensors that owe nothing to the images, such as `self.w.T`, and the parameters in each.
        self.constants = WeakIdKeyDictionary({buffer: [] for buffer in module.buffers()})

    @torch.no_grad()
    def run(self, x: Tensor) -> Any:
        with ExitStack() as hooks, Recorder(self.module, self.see):
            for layer in self.module.modules():
                if isinstance(layer, torch.jit.ScriptModule):  # it takes no hooks
                    continue
                hooks.enter_context(layer.register_forward_pre_hook(self.enter, with_kwargs=True))
                hooks.enter_context(layer.register_forward_hook(self.leave, with_kwargs=True))
            return self.module(x)

    def enter(self, layer: nn.Module, args: Any, kwargs: Any) -> None:
        if _is_one_step(layer) and not self.within_a_step():
            kind = f"{type(layer).__name__}({layer.extra_repr()})"
            self.under_way = self.failure(self.names[id(layer)], kind, tensors_in((args, kwargs)))
        self.inside.append(layer)

    def leave(self, layer: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        self.inside.pop()
        if _is_one_step(layer) and not self.within_a_step():
            step = _weighed(self.names[id(layer)], type(layer).__name__, list(layer.parameters()))
            self.add(step, tensors_in((args, kwargs)), output)

    def see(self, call: Call) -> None:
        if self.within_a_step():
            return
        name = call.layer or self.where()
        kind = CALL_NAMES.get(call.name, call.name.strip("_"))
        weights = call.weights + [w for t in call.tensors for w in self.constants.get(t, [])]
        if call.error:
            self.under_way = self.failure(name, kind, call.tensors)
        elif call.output is None:
            return
        elif all(isinstance(t, nn.Parameter) or t in self.constants for t in call.tensors):
            self.constants[call.output] = weights
        else:
            self.add(_weighed(name, kind, weights), call.tensors, call.output)

    def add(self, step: Box, given: list[Any], output: Any) -> Box:
        tensors = tensors_in(output)
        step.inputs, step.shape = self.sources(given), shape(tensors[0], BATCH) if tensors else ""
        for tensor in tensors:
            self.made_by[tensor] = len(self.steps)
            self.constants.pop(tensor, None)  # `total += x`
        self.steps.append(step)
        self.under_way = None
        return step

    def failure(self, name: str, kind: str, given: list[Any]) -> Box:
        shapes = [
            shape(t, BATCH) for t in of_kind(Tensor, given) if not isinstance(t, nn.Parameter)
        ]
        arrival = f"{' and '.join(shapes)} {'arrives' if len(shapes) == 1 else 'arrive'}"
        problem = f"It breaks here: {arrival}." if shapes else "It breaks here."
        return Box(name, kind, inputs=self.sources(given), problem=problem)

    def stop(self) -> Box:
        """For an error in plain Python, between two steps."""
        return replace(self.failure(self.where(), "forward", []), inputs=[len(self.steps) - 1])

    def within_a_step(self) -> bool:
        return any(map(_is_one_step, self.inside))

    def where(self) -> str:
        return self.names[id(self.inside[-1])] if self.inside else ""

    def sources(self, given: list[Any]) -> list[int]:
        return sorted({self.made_by[t] for t in of_kind(Tensor, given) if t in self.made_by})


def _is_one_step(layer: nn.Module) -> bool:
    """PyTorch's own layers are. Containers and the learner's modules show what is in them."""
    parts = {name for name, _ in layer.named_children()} - {"parametrizations"}
    is_leaf = isinstance(layer, nn.MultiheadAttention) or not parts
    return is_leaf and type(layer).__module__.startswith("torch.nn.")


def _weighed(name: str, kind: str, weights: list[Tensor]) -> Box:
    frozen = bool(weights) and not any(weight.requires_grad for weight in weights)
    return Box(name, kind, parameters=_count(weights), frozen=frozen)


def _count(weights: Iterable[Tensor]) -> int:
    return sum(weight.numel() for weight in set(weights) if not nn.parameter.is_lazy(weight))
