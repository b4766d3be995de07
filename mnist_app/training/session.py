"""One training run from start to finish: data, the loop, validation, calibration, scores."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime

import torch
from torch import Tensor, nn

from mnist_app import hardware
from mnist_app.data import mnist
from mnist_app.data.generated import styles
from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import Curves, Run
from mnist_app.training import examples, tuning
from mnist_app.training.calibration import calibrate
from mnist_app.training.curves import TrainingCurve, measure
from mnist_app.training.loop import fit
from mnist_app.training.progress import Progress
from mnist_app.training.report import report

REPORT_SECONDS = 0.1
QUICK_VALIDATION = 1000  # images behind each point of the curve but the last


def train(
    blueprint: Blueprint,
    input_shape: tuple[int, ...],
    recipe: Recipe,
    carry_on: Callable[[Progress], bool] = lambda progress: True,
) -> tuple[Run, nn.Module]:
    """Train and score a model. `carry_on` hears of progress, and returns False to stop early."""
    device = hardware.training_device()
    mnist.load("train")
    test_images, test_labels = mnist.load("test")
    started = time.perf_counter()

    torch.backends.cudnn.deterministic = True
    torch.manual_seed(recipe.seed)
    model = Classifier(blueprint.build(), Wiring(input_shape)).to(device)
    images, labels = examples.validation(device)
    tuning.prefer_channels_last(model, images[:2])
    torch.set_num_threads(tuning.thread_count(model, images[:2], recipe.batch_size))

    curves = Curves()
    fraction, seconds_left, scoring = 0.0, None, False
    reported, stopped = -math.inf, False

    def tell() -> None:
        nonlocal reported, stopped
        stopped |= not carry_on(
            Progress(fraction, seconds_left, curves, recipe.epochs, device.type, scoring)
        )
        reported = time.perf_counter()

    def score(images: Tensor) -> Tensor:
        """The model's (N, 10) scores. A slow model keeps reporting meanwhile."""
        model.eval()
        parts = []
        with torch.no_grad():
            for batch in images.split(250):
                parts.append(model(batch.to(device)).cpu())
                if time.perf_counter() - reported > 4 * REPORT_SECONDS:
                    tell()
        model.train()
        return torch.cat(parts)

    def validate(count: int) -> Tensor:
        scores = score(images[:count])
        curves.validation.append(measure(fraction * recipe.epochs, scores, labels[:count].cpu()))
        return scores

    validate(QUICK_VALIDATION)
    tell()

    data = examples.Examples(recipe, device)
    curve = TrainingCurve(data.labels, recipe.epochs)
    validations = min(60, 5 + 2 * recipe.epochs)
    loop_started = time.perf_counter()
    for step in fit(model, data.images, data.targets, recipe):
        curve.add(step)
        fraction = step.done / step.total
        if step.done == step.total:
            break
        if step.done % math.ceil(step.total / validations) == 0:
            validate(QUICK_VALIDATION)
        if time.perf_counter() - reported > REPORT_SECONDS:
            seconds_left = (time.perf_counter() - loop_started) * (1 / fraction - 1)
            curves.training = curve.points()
            tell()
        if stopped:
            break
        if step.done % (step.total // recipe.epochs) == 0:
            data.renew()

    curves.training, scoring = curve.points(), True
    tell()
    scores, labels = validate(len(images)), labels.cpu()
    if recipe.styles:  # the pad's drawings should get honest probabilities too
        torch.manual_seed(recipe.seed + 1)  # the same digits, wherever training stopped
        more_images, more_labels = styles.digits(1000)
        scores, labels = torch.cat([scores, score(more_images)]), torch.cat([labels, more_labels])
    test_scores = score(mnist.to_unit(test_images))
    if not (scores.isfinite().all() and test_scores.isfinite().all()):
        raise UserError("The model's scores diverged. Try a lower learning rate.")
    temperature, threshold = calibrate(scores, labels)

    return Run(
        **report((test_scores / temperature).softmax(dim=1), test_labels),
        created=datetime.now(UTC),
        model=blueprint.class_name,
        main=blueprint.main,
        arguments=blueprint.arguments,
        input_shape=input_shape,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        recipe=recipe,
        device=device.type,
        stopped=fraction < 1,
        train_seconds=round(time.perf_counter() - started, 3),
        temperature=temperature,
        threshold=threshold,
        validation_accuracy=curves.validation[-1].accuracy,
        curves=curves,
    ), model.module
