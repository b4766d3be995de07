"""Explain why a module cannot be built or raised an error, in a learner's words."""

import difflib

from torch import nn

from mnist_app.custom.checkup.watch import Watcher
from mnist_app.runs.blueprint import Place

Explanation = tuple[Place, str]
USUAL_IMPORTS = {
    "torch": "import torch",
    "nn": "from torch import nn",
    "F": "import torch.nn.functional as F",
    "np": "import numpy as np",
}

# Parts of error messages, and the slip that is usually behind each.
USUAL_SLIPS = {
    "'tuple' object is not callable": "Look for a stray comma after this layer in `__init__`.",
    "is not a Module subclass": "Make each layer with brackets: `nn.ReLU()`, not `nn.ReLU`.",
    "must be Tensor, not ReLU": "`nn.ReLU(x)` only makes a layer. Write `F.relu(x)`.",
    "must be tuple of ints": "Sizes must be whole numbers: divide with `//`, not `/`.",
    "tuple indices must be": "An LSTM or GRU returns a pair. Write `out, _ = self.lstm(x)`.",
    "NVIDIA driver": "Remove `.cuda()`, and make new tensors on `x.device`.",
    "not compiled with CUDA": "Remove `.cuda()`, and make new tensors on `x.device`.",
}


def explain_class(watcher: Watcher, kind: type) -> Explanation | None:
    """Mistakes that show before the class is even called."""
    if not issubclass(kind, nn.Module):
        fix = f"Write `class {kind.__name__}(nn.Module):`."
        return watcher.line_of("class"), f"The class does not inherit from nn.Module. {fix}"
    methods = {
        name.lower().strip("_"): name for name, value in vars(kind).items() if callable(value)
    }
    for wanted in ("__init__", "forward"):
        if getattr(kind, wanted) is getattr(nn.Module, wanted):
            for close in difflib.get_close_matches(wanted.strip("_"), methods, 1, 0.7):
                return watcher.line_of(f"def {methods[close]}"), (
                    f"`{methods[close]}` is never called, because the name must be exactly "
                    f"`{wanted}`. Rename it."
                )
    if kind.forward is nn.Module.forward:
        return watcher.line_of("class"), (
            "The class has no `forward` method. Add `def forward(self, x):`, indented like "
            "`__init__`, and return the ten scores from it."
        )
    return None


def explain_error(watcher: Watcher, error: Exception) -> Explanation:
    place, text = watcher.place_of_error(error), str(error).strip().split("\n")[0].rstrip(".")
    if isinstance(error, AttributeError) and ("Module.__init__" in text or "'_modules'" in text):
        return place, (
            "nn.Module has not been set up, so it cannot hold layers. "
            "Make `super().__init__()` the first line of `__init__`."
        )
    if isinstance(error, ImportError):
        text = text.partition(" (/")[0]
        return place, f"This import failed: {text}. Check the spelling, or install the package."
    if isinstance(error, NameError):
        line = USUAL_IMPORTS.get(error.name or "")
        fix = f"Add `{line}` at the top." if line else "Define or import it, or check the spelling."
        return place, f"`{error.name}` is not defined. {fix}"
    if isinstance(error, AttributeError) and isinstance(error.obj, nn.Module):
        return place, f"{text}. Make it in `__init__`, with `self.` in front and the same spelling."
    if "forward() takes 1 positional" in text:
        return watcher.line_of("def forward"), "Write `def forward(self, x):`, with both arguments."
    for sign, fix in USUAL_SLIPS.items():
        if sign in text:
            return place, f"This line raised {type(error).__name__}. {fix}"
    return place, f"This line raised {type(error).__name__}: {text}."
