"""A model before it is built: source text, a name in it, and constructor arguments."""

import functools
import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mnist_app.findings import Place
from mnist_app.runs.importer import Importer

if TYPE_CHECKING:
    from torch import device as Device
    from torch import nn

# Constructor arguments that are objects, not literals, are kept in the source under this name.
OBJECT_ARGUMENTS = "OBJECT_ARGUMENTS"

# What courses call the number of classes. The second kind can also be a hidden layer's width.
CLASSES = re.compile(
    r"(n|nb|no|num|number|out|output)?(of)?(class|classes|cls|labels|categories|digits)"
    r"(n|num|count|size)?"
)
OUTPUTS = re.compile(
    r"(n|nb|num|d|dim|size)?(out|outputs?)(n|num|dims?|size|shape|features|units|nodes)?"
)


@dataclass(frozen=True)
class Blueprint:
    class_name: str  # a class, or a function that returns the model
    main: str  # the module that has that name: "my_net" for my_net.py
    files: dict[str, str]  # relative path to text: that module and the neighbours it imports
    arguments: dict[str, str]  # name to Python literal; JSON would turn tuples into lists
    places: dict[str, list[Place]] = field(default_factory=dict)  # where each line came from
    notes: list[tuple[Place, str]] = field(default_factory=list)  # what its script also did
    script: str = ""  # the learner's file, for messages; "" for a stored run

    def constructor(self, device: "Device | str" = "cpu") -> "functools.partial[nn.Module]":
        """Run the source, and return the class or function with its arguments filled in."""
        importer = Importer(self.files, str(device))
        main = importer.load(self.main)
        objects = getattr(main, OBJECT_ARGUMENTS, {})
        literals = {name: importer.value(text) for name, text in self.arguments.items()}
        return functools.partial(getattr(main, self.class_name), **objects, **literals)

    def build(self, device: "Device | str" = "cpu") -> "nn.Module":
        """A new module on `device`. Its source takes that for the machine's only device, so
        build it again to use another."""
        return self.constructor(device)().to(device)

    @property
    def class_argument(self) -> str | None:
        """The argument that sets the number of classes, going by its name."""
        numbers = [name for name, text in self.arguments.items() if text.isdigit()]
        named = (name for kind in (CLASSES, OUTPUTS) for name in numbers if is_named(kind, name))
        return next(named, None)

    def for_classes(self, count: int, before: int = 10) -> "Blueprint":
        """The same model with `count` outputs instead of `before`, if an argument can do that."""
        name = self.class_argument
        # 1 is no hidden layer's width, but a default that the caller was meant to replace.
        if name and (is_named(CLASSES, name) or self.arguments[name] in (str(before), "1")):
            return replace(self, arguments={**self.arguments, name: str(count)})
        return self


def is_named(kind: re.Pattern[str], name: str) -> bool:
    """Matches `num_classes`, `numClasses` and `NUM_CLASSES` alike."""
    return bool(kind.fullmatch(name.lower().replace("_", "")))
