"""Examples as a run keeps them: a safetensors file of images, with the rest in its header."""

import json
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch

from mnist_app.data.dataset import BUILT_IN
from mnist_app.data.examples import Examples


def encode(examples: Examples) -> bytes:
    # "sides" is what the first such files called the splits.
    lists = {"labels": examples.labels, "sides": examples.splits, "sources": examples.sources}
    header = {key: json.dumps(values) for key, values in lists.items()}
    return safetensors.torch.save({"images": examples.images}, header)


def read(path: Path, sizes: Mapping[str, int], fine_tuned: bool) -> Examples:
    """What is known of the run tells the sources, if its file is too old to list them."""
    with safetensors.safe_open(path, "pt") as file:
        lists = {key: json.loads(text) for key, text in file.metadata().items()}
        images = file.get_tensor("images").clone()
    sources, names = lists.get("sources"), [name for name in sizes if name not in BUILT_IN]
    if not sources and len(names) == 1:
        sources = names * len(images)
    elif not sources and not fine_tuned and sum(sizes[name] for name in names) == len(images):
        sources = [name for name in names for _ in range(sizes[name])]
    return Examples(images, lists["labels"], lists["sides"], sources=sources)
