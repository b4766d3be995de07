import json
import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Save a script, or a list of cells as a notebook."""

    def write(content, name="net.py", **options):
        if isinstance(content, list):
            sources = (textwrap.dedent(cell).splitlines(keepends=True) for cell in content)
            content = json.dumps({"cells": [{"cell_type": "code", "source": s} for s in sources]})
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(textwrap.dedent(content), **options)
        return tmp_path / name

    return write
