import builtins
import os
from types import ModuleType

import pytest

from mnist_app.checkup.lines import place_of
from mnist_app.cli import notebooks


@pytest.fixture
def run(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(builtins, "display", None, raising=False)
    monkeypatch.delattr(builtins, "display")

    def run(*cells):
        main = ModuleType("__main__")
        notebooks.run(write([*cells], "work/lab.ipynb"), main)
        return main

    return run


def test_a_line_is_known_by_its_cell_and_number(run):
    asking = "%%time\n\n%matplotlib inline\nline = learners_line()"
    main = run("from mnist_app.checkup.lines import learners_line", asking)
    place = place_of(main.line)
    assert (str(place), place.code) == ("lab.ipynb, cell 2, line 4", "line = learners_line()")


def test_what_is_not_python_is_left_out_and_named(run, capsys, tmp_path):
    main = run("!touch made\n%pip install x\n%time a = 1", "%%bash\nls", "def (", "display(a + 1)")
    printed = capsys.readouterr()
    assert (main.a, printed.out) == (1, "2\n")
    assert printed.err.splitlines() == [
        "lab.ipynb, cell 1, line 1: left out `!touch made`.",
        "lab.ipynb, cell 1, line 2: left out `%pip install x`.",
        "lab.ipynb, cell 2: left out, as it begins with %%bash.",
        "lab.ipynb, cell 3, line 1: left out the cell, for invalid syntax.",
    ]
    assert not (tmp_path / "work/made").exists()


def test_a_cell_that_writes_a_file_does_so_beside_the_notebook(run, tmp_path):
    main = run("%%writefile parts.py\nsize = 3\n", "%%writefile -a parts.py\nmore = 4\n")
    assert (tmp_path / "work/parts.py").read_text() == "size = 3\nmore = 4\n"
    assert not hasattr(main, "size")
