"""Values that a script reads from its data or its machine, and that we know without asking."""

import re

from mnist_app.runs.blueprint import CLASSES, OUTPUTS, is_named

VALUES = {
    CLASSES: "10",
    OUTPUTS: "10",
    re.compile(r"(n|num)?(in|input|image|img)(channels?|chans?|ch)"): "1",
    re.compile(r"(n|num|d|dim)?(in|inputs?|features)(dims?|size|features)?"): "784",
    re.compile(r"dev(ice)?"): "'cuda'",  # which stands for any device that the model is on
}


def usual_value(name: str) -> str:
    """A Python literal, going by the name alone; "" if it says too little."""
    return next((text for kind, text in VALUES.items() if is_named(kind, name)), "")
