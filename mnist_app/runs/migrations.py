"""Read runs that earlier releases stored. Their files are never changed."""

import hashlib
import json
from typing import Any

from mnist_app.data.dataset import Dataset
from mnist_app.runs.recipe import usual_decay
from mnist_app.runs.record import pixels_of


def upgrade(record: dict[str, Any]) -> dict[str, Any]:
    if record["format"] < 3:
        record = _to_format_3(record)
    if record["format"] == 3:
        record = _from_format_3(record)
    return record


def _from_format_3(old: dict[str, Any]) -> dict[str, Any]:
    """A diagnosis was a list of three values. The fields that are new have defaults."""
    fields = ("kind", "message", "settings")
    diagnoses = [dict(zip(fields, values, strict=True)) for values in old.get("diagnoses", [])]
    return old | {"format": 4, "diagnoses": diagnoses}


def _to_format_3(record: dict[str, Any]) -> dict[str, Any]:
    # Made from what is stored, so that it is the same at every reading.
    run_id = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:32]
    if record["format"] == 1:
        record = _from_format_1(record)
    return _from_format_2(record) | {"id": run_id}


def _from_format_2(old: dict[str, Any]) -> dict[str, Any]:
    wiring = dict(old["wiring"])
    wiring["std"] = wiring.pop("deviation", 0.5)
    return old | {"format": 3, "wiring": wiring, "trained_elsewhere": bool(old.get("imported"))}


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """These were all trained on MNIST, scaled to -1..1, and name their mistakes by number."""
    mnist = Dataset()
    images = mnist.test.images
    return old | {
        "format": 2,
        "wiring": {"shape": old["input_shape"]},
        "classes": mnist.classes,
        "data": mnist.sources,
        "recipe": {**old["recipe"], "weight_decay": usual_decay(old["recipe"]["optimizer"])},
        "ending": "It was stopped early." if old["stopped"] else None,
        "scored": True,
        "calibrated": True,
        "validation_count": mnist.size("validation"),
        "test_count": mnist.size("test"),
        "mistakes": [(pixels_of(images[number]), *rest) for number, *rest in old["mistakes"]],
    }
