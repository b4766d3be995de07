"""Explain why a module cannot be built or raised an error, in a learner's words."""

import difflib
import re

from torch import nn

from mnist_app.checkup.findings import Explanation, Mistake
from mnist_app.checkup.lines import Lines

NO_SUPER = (
    "nn.Module has not been set up, so it cannot hold layers. "
    "Make `super().__init__()` the first line of `__init__`."
)
WHOLE_SIZES = "Sizes must be whole numbers: divide with `//`, not `/`."
USUAL_IMPORTS = {
    "torch": "import torch",
    "nn": "from torch import nn",
    "F": "import torch.nn.functional as F",
    "np": "import numpy as np",
}

# Parts of error messages, and the slip that is usually behind each.
USUAL_SLIPS = {
    "'tuple' object is not callable": "Look for a stray comma after this layer in `__init__`.",
    "list is not a Module subclass": (
        "`nn.Sequential` takes the layers themselves, not a list. Remove the square brackets, or "
        "unpack the list with a star: `nn.Sequential(*layers)`."
    ),
    "is not a Module subclass": "Make each layer with brackets: `nn.ReLU()`, not `nn.ReLU`.",
    "must be Tensor, not ReLU": "`nn.ReLU(x)` only makes a layer. Write `F.relu(x)`.",
    "must be tuple of ints": WHOLE_SIZES,
    "empty() received an invalid combination": WHOLE_SIZES,  # in older releases of PyTorch
    "tuple indices must be": "An LSTM or GRU returns a pair. Write `out, _ = self.lstm(x)`.",
}


def check_class(lines: Lines, kind: object) -> None:
    """Look for mistakes that show before a class is even called."""
    if not isinstance(kind, type):
        return
    if not issubclass(kind, nn.Module):
        fix = f"Write `class {kind.__name__}(nn.Module):`."
        raise Mistake(
            "not-a-module", lines.source.home, f"The class does not inherit from nn.Module. {fix}"
        )
    methods = {name.lower().strip("_"): m for name, m in vars(kind).items() if callable(m)}
    for wanted in ("__init__", "forward"):
        close = difflib.get_close_matches(wanted.strip("_"), methods, 1, 0.7)
        if close and getattr(kind, wanted) is getattr(nn.Module, wanted):
            method = methods[close[0]]
            raise Mistake(
                "misspelt-method",
                lines.of_method(method),
                f"`{method.__name__}` is never called, because the name must be exactly "
                f"`{wanted}`. Rename it.",
            )
    if kind.forward is nn.Module.forward:
        raise Mistake(
            "no-forward",
            lines.source.home,
            "The class has no `forward` method. Add `def forward(self, x):`, indented like "
            "`__init__`, and return the scores from it.",
        )


def check_module(lines: Lines, module: object) -> None:
    if not isinstance(module, nn.Module):
        kind = "nothing" if module is None else f"a {type(module).__name__}"
        problem = f"This gives {kind}. It must give just the nn.Module."
        raise Mistake("not-a-module", lines.source.home, problem)
    check_class(lines, type(module))
    if not hasattr(module, "training"):  # which `nn.Module.__init__` sets
        raise Mistake("no-super", lines.of_method(type(module).__init__), NO_SUPER)


def explain_error(lines: Lines, error: Exception, advice: str = "") -> Explanation:
    """`advice` is added unless the slip is a known one."""
    place, text = lines.of_error(error), str(error).strip().split("\n")[0].rstrip(".")
    unknown = error.name if isinstance(error, NameError) else None
    if "super(type, obj)" in text or re.search(rf"super\(\s*{unknown}\s*,", lines.source.text):
        return place, "`super` is given another class's name. Write just `super().__init__()`."
    owner = error.obj if isinstance(error, AttributeError) else None
    if "Module.__init__" in text or (
        isinstance(owner, nn.Module) and "training" not in vars(owner)
    ):
        return place, NO_SUPER
    if isinstance(error, ImportError):
        text = text.partition(" (/")[0]
        fix = f"Check the spelling, or install the package. {advice}"
        return place, f"This import failed: {text}. {fix}".strip()
    if isinstance(error, NameError):
        fix = f"Define or import it, or check the spelling. {advice}"
        if line := USUAL_IMPORTS.get(error.name or ""):
            fix = f"Add `{line}` at the top."
        return place, f"`{error.name}` is not defined. {fix}".strip()
    if isinstance(owner, nn.Module):
        return place, f"{text}. Make it in `__init__`, with `self.` in front and the same spelling."
    for sign, fix in USUAL_SLIPS.items():
        if sign in text:
            return place, f"This line raised {type(error).__name__}. {fix}"
    return place, f"This line raised {type(error).__name__}: {text}. {advice}".strip()
