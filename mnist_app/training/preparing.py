"""Make the model of a request, on a device where it works."""

import torch

from mnist_app import hardware
from mnist_app.data.mnist import to_unit
from mnist_app.errors import UserError
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.training import fine_tuning, freezing, tuning
from mnist_app.training.request import TrainRequest
from mnist_app.training.scoring import probe_images


def choose_device(request: TrainRequest, wiring: Wiring) -> tuple[str, list[str]]:
    """The device, and a note if it had to be the CPU after all.

    A GPU can be present and still fail: PyTorch may have dropped it, or lack one of its layers.
    """
    device = hardware.best_device() if request.device == "auto" else request.device
    if device == "cpu":
        return device, []
    try:
        model = Classifier(request.blueprint.build(device), wiring)
        model(torch.rand(2, 1, 28, 28, device=device)).sum().backward()
        torch.ones(1, device=device).item()  # a GPU reports errors only when it is waited for
    except Exception as error:
        cause = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".")
        if request.device != "auto":
            raise UserError(f"{device} cannot train this: {cause}. Try --device cpu.") from None
        return "cpu", [f"It was trained on the CPU, because {device} failed: {cause}."]
    return device, []


def make_model(request: TrainRequest, wiring: Wiring, device: str) -> Classifier:
    recipe, classes = request.recipe, request.dataset.classes

    def build(device: str) -> Classifier:
        torch.manual_seed(recipe.seed)
        model = Classifier(request.blueprint.build(device), wiring).eval()
        with torch.no_grad():  # lazy layers get their weights from a first call
            model(to_unit(probe_images().to(device)))
        return model

    torch.backends.cudnn.deterministic = True
    model = tuning.sped_up(build, device)
    tuning.keep_freed_memory()
    work = tuning.operations(model, torch.zeros(2, 1, 28, 28, device=device)) * recipe.batch_size
    torch.set_num_threads(tuning.thread_count(work))

    freezing.freeze(model.module, recipe.freeze)
    if request.parent:
        new = fine_tuning.inherit(model.module, request.parent, classes)
        for name in recipe.freeze:
            if any(key.startswith(f"{name}.") for key in new):
                raise UserError(f"{name} has new classes to learn, so it cannot be frozen.")
    return model
