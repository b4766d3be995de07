"""An answer as the pad shows it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from mnist_app.data.examples import to_bytes
from mnist_app.reading import answer, doubt
from mnist_app.reading.answer import Reading
from mnist_app.reading.distortion import Distortion
from mnist_app.runs.classifier import Predictor

Read = Callable[[Predictor], Reading]


@torch.inference_mode()  # a tenth quicker than `no_grad`
def for_pad(read: Read, distortion: Distortion | None, model: Predictor) -> dict[str, Any]:
    """The API's answer, plus each digit's image to show and its strokes to keep."""
    reading = _distorted(read(model), model, distortion)
    fields = reading.as_json()
    for shown, digit in zip(fields["digits"], reading.digits, strict=True):
        shown["pixels"] = to_bytes(digit.image).flatten().tolist()
        shown["strokes"] = digit.strokes
    return fields


def _distorted(reading: Reading, model: Predictor, distortion: Distortion | None) -> Reading:
    """The same ink in the same groups, named again from distorted images."""
    if distortion is None or not reading.digits:
        return reading
    images = distortion.apply(torch.stack([digit.image for digit in reading.digits]))
    probabilities = answer.predict(model, images).tolist()
    text, digits = "\n".join(reading.lines), []
    for digit, image, chances in zip(reading.digits, images, probabilities, strict=True):
        label = model.classes[chances.index(max(chances))]
        text = text[: digit.at] + label + text[digit.at + len(digit.label) :]
        unsure = digit.unsure or bool(doubt.is_unsure(max(chances), model.threshold))
        digits.append(
            replace(digit, image=image, probabilities=chances, label=label, unsure=unsure)
        )
    unsure = reading.unsure or any(digit.unsure for digit in digits)
    return replace(reading, digits=digits, lines=text.split("\n"), unsure=unsure)
