"""Until `api/publishing.py` calls `live.as_run`."""

from collections.abc import Mapping

from torch import Tensor, nn

from mnist_app.adopting import arguments, live, rebuilding
from mnist_app.runs.blueprint import Blueprint


def rebuilt(
    model: nn.Module, inputs: Tensor, script: str, known: Mapping[str, str]
) -> tuple[Blueprint, nn.Module]:
    return rebuilding.rebuilt(live.on_cpu(model).eval(), arguments.of_live(model), inputs, script)
