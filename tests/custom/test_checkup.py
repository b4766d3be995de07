import ast
import re
from pathlib import Path

import pytest

from mnist_app.custom.checkup.examine import check
from mnist_app.custom.source.catalog import Model
from mnist_app.models import MODELS

SPECIMENS = Path(__file__).with_name("specimens.py")
LINES = SPECIMENS.read_text().split("\n")
CLASSES = [node for node in ast.parse("\n".join(LINES)).body if isinstance(node, ast.ClassDef)]


@pytest.mark.parametrize("node", CLASSES, ids=lambda node: node.name)
def test_findings_are_those_marked_in_the_specimen(node):
    expected = [
        (mark[1], number, mark[2])
        for number in range(node.lineno, node.end_lineno + 1)
        if (mark := re.search(r"# (error|warning): (.+)", LINES[number - 1]))
    ]
    findings = check(Model(SPECIMENS, node.name).blueprint()).findings
    assert [(f.level, f.place.line) for f in findings] == [mark[:2] for mark in expected], findings
    for finding, (_, _, text) in zip(findings, expected, strict=True):
        assert text in finding.message


@pytest.mark.parametrize("name", MODELS)
def test_built_in_models_get_no_finding(name):
    assert check(Model.named(name).blueprint()).findings == []


@pytest.mark.parametrize(
    ("name", "shape"), [("Flat", (784,)), ("Tutorial", (1, 28, 28)), ("Recurrent", (28, 28))]
)
def test_the_input_shape_is_discovered(name, shape):
    assert check(Model(SPECIMENS, name).blueprint()).wiring.shape == shape
