"""Import the large libraries quickly."""

import gc
import importlib
from types import ModuleType


def import_for_good(name: str) -> ModuleType:
    """PyTorch makes some 300,000 objects that live until the end.

    Keeping the garbage collector off them, now and later, saves a second of each command.
    """
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()
