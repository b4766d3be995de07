import importlib
import os
import subprocess
import sys

import pytest

from mnist_app.importing import import_for_optimizers


@pytest.mark.parametrize(("loaded", "is_frozen"), [("nb_meta", False), ("other", True)])
def test_frozen_objects_are_let_go_at_the_end_only_where_they_would_be_called_leaks(
    loaded, is_frozen
):
    script = f"""import atexit, gc
atexit.register(lambda: print(gc.get_freeze_count() > 0))
from mnist_app.importing import import_for_good
class {loaded}(type): pass
import_for_good("json")"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str(
        is_frozen
    )


def test_the_early_import_opens_no_gpu_and_leaves_no_setting(monkeypatch):
    name, seen = "PYTORCH_NVML_BASED_CUDA_CHECK", []
    monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(importlib, "import_module", lambda _: seen.append(os.environ.get(name)))
    import_for_optimizers()
    assert seen == ["1"] and name not in os.environ
