import subprocess
import sys

import pytest


@pytest.mark.slow
def test_a_notebook_shows_the_message_without_a_traceback(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cell = "from mnist_app.errors import UserError; raise UserError('Log in first.')"
    shown = subprocess.run([sys.executable, "-m", "IPython", "-c", cell], capture_output=True)
    assert shown.stdout.strip() == b"Log in first."
