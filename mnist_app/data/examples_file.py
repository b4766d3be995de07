"""Examples as a run keeps them: a safetensors file of images, with the rest in its header."""

import json
from pathlib import Path

import safetensors.torch

from mnist_app.data.examples import Examples


def encode(examples: Examples) -> bytes:
    # "sides" is what the first such files called the splits.
    lists = {"labels": examples.labels, "sides": examples.splits, "sources": examples.sources}
    header = {key: json.dumps(values) for key, values in lists.items()}
    return safetensors.torch.save({"images": examples.images}, header)


def read(path: Path) -> Examples:
    with safetensors.safe_open(path, "pt") as file:
        lists = {key: json.loads(text) for key, text in file.metadata().items()}
        images = file.get_tensor("images").clone()
    return Examples(images, lists["labels"], lists["sides"], sources=lists.get("sources"))
