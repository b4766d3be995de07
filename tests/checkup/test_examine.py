import ast
import re
from pathlib import Path

import pytest
import torch

from mnist_app.checkup.examine import check
from mnist_app.errors import UserError
from mnist_app.models import MODELS
from mnist_app.runs.classifier import Classifier
from mnist_app.source.catalog import Model

SPECIMENS = Path(__file__).with_name("specimens.py")
LINES = SPECIMENS.read_text().split("\n")
CLASSES = [node for node in ast.parse("\n".join(LINES)).body if isinstance(node, ast.ClassDef)]


def case(node):
    return pytest.param(node, id=node.name, marks=[pytest.mark.slow] * (node.name == "Resnet"))


@pytest.mark.parametrize("node", [case(node) for node in CLASSES])
def test_findings_are_those_marked_in_the_specimen(node):
    expected = [
        (mark[1], number, mark[2])
        for number in range(node.lineno, node.end_lineno + 1)
        if (mark := re.search(r"# (error|warning|note): (.+)", LINES[number - 1]))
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


@pytest.mark.parametrize(
    "name", ["LeNet", "Squeezed", "SqueezedMidway", "ProbabilitiesFirst", "TwoHeads"]
)
def test_the_wiring_found_gives_raw_scores_for_any_batch(name):
    blueprint = Model(SPECIMENS, name).blueprint()
    model, images = Classifier(blueprint.build(), check(blueprint).wiring), torch.rand(3, 1, 28, 28)
    assert model(images).shape == (3, 10) and model(images).min() < 0
    assert torch.allclose(model(images[2:]), model(images)[2:], atol=1e-5)


@pytest.mark.parametrize("name", ["Flat", "Tutorial", "ScoresFirst", "LeNet"])
def test_another_number_of_classes_names_the_last_layer(name):
    (error,) = check(Model(SPECIMENS, name).blueprint(), classes=24).errors
    assert re.search(r"nn.Linear\(.*, 10\)", LINES[error.place.line - 1])
    assert re.search(r"nn.Linear\(\d+, 24\)", error.message)


def test_too_many_parameters_are_refused_before_they_are_made():
    with pytest.raises(UserError, match="limit, 1,000"):
        check(Model(SPECIMENS, "Flat").blueprint({"hidden": "500000"}), max_parameters=1000)
